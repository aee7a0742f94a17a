"""From a user's data to an estimator and back. Nothing here is part of the paper."""
