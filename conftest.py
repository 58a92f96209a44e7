"""Keeps tests, doctests and notebooks on the toy data, and away from the user's cache."""

import os
import tempfile


def pytest_configure(config):
    scratch = tempfile.TemporaryDirectory(prefix="bowlab-tests-", ignore_cleanup_errors=True)
    config.add_cleanup(scratch.cleanup)
    os.environ["BOWLAB_CACHE"] = f"{scratch.name}/cache"
    os.environ["BOWLAB_DATA"] = f"{scratch.name}/data"
    os.environ["BOWLAB_DATASET"] = "toy"
