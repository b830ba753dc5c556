"""The compute devices that tests run on."""

import os

import pytest

from proximity_monitor.compute.opencl import choose_device
from proximity_monitor.errors import ProximityError


def missing(what):
    """Skip the test, or in CI fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def need(device):
    try:
        choose_device(device)
    except ProximityError as error:
        missing(str(error))
    return device


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return need(request.param)
