"""The compute devices that tests run on."""

import pytest
from support.missing import missing

from proximity_monitor.compute.opencl import choose_device
from proximity_monitor.errors import ProximityError


def need(device):
    try:
        choose_device(device)
    except ProximityError as error:
        missing(str(error))
    return device


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return need(request.param)
