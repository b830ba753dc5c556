"""What a test does where the machine lacks something."""

import os

import pytest


def missing(what):
    """Skip the test or its whole module, or in CI fail it."""
    if os.environ.get("CI"):
        pytest.fail(what)
    pytest.skip(what, allow_module_level=True)
