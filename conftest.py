import os


def pytest_configure(config):
    # nbval compares stderr too, and a progress bar never prints the same timings twice.
    if config.getoption("nbval"):
        os.environ["TQDM_DISABLE"] = "1"
