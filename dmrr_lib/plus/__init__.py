"""dmrr+: the paper's decomposition (§3.1), averaging over kinds and amounts of lack of fit.

This estimator is ours, not the authors'. docs/dmrr-plus.md describes it.
"""

from dmrr_lib.plus.estimator import dmrr_plus

__all__ = ["dmrr_plus"]
