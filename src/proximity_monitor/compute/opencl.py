"""Chooses the OpenCL device, and builds programs for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from proximity_monitor.errors import ProximityError, check_choice
from proximity_monitor.results import DEVICES

_MAX_GROUP = 64


def _pyopencl() -> Any:
    import pyopencl  # Not at the top: loading the drivers is slow, and `cpu` never needs them.

    return pyopencl


@cache
def _devices() -> list[Any]:
    """Every usable device, GPUs first."""
    try:
        cl = _pyopencl()
    except ImportError:
        return []
    found = []
    for platform in _unless_failing(cl.get_platforms):
        found += [
            d for d in _unless_failing(platform.get_devices) if d.available and d.compiler_available
        ]
    return sorted(found, key=lambda device: not _is_gpu(device))


def _unless_failing(listing: Any) -> list[Any]:
    """OpenCL reports an empty list, and a driver without hardware, as errors."""
    try:
        return list(listing())
    except _pyopencl().Error:
        return []


def _is_gpu(device: Any) -> bool:
    return bool(device.type & _pyopencl().device_type.GPU)


class Device:
    """One OpenCL device, with the queue that the whole process shares."""

    def __init__(self, handle: Any) -> None:
        self.cl = _pyopencl()
        self.name: str = handle.name.strip()
        self._handle = handle
        self._programs: dict[tuple[Path, str], Any] = {}
        with self.reporting():
            self.context = self.cl.Context([handle])
            self.queue = self.cl.CommandQueue(self.context)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a driver's failure into an error that names the device."""
        try:
            yield
        except self.cl.Error as error:
            raise ProximityError(f"the OpenCL device {self.name!r} failed: {error}") from error

    def kernel(self, source: Path, name: str, constants: dict[str, object]) -> Any:
        """A kernel object of the caller's own, since its arguments are not thread-safe."""
        defines = "".join(f"#define {key} {value}\n" for key, value in constants.items())
        if (source, defines) not in self._programs:
            program = self.cl.Program(self.context, defines + source.read_text(encoding="utf-8"))
            self._programs[source, defines] = program.build(options=["-cl-std=CL1.2"])
        return self.cl.Kernel(self._programs[source, defines], name)

    def group_size(self, *kernels: Any) -> int:
        """The largest power of two, up to 64, that all of `kernels` can run as a work-group."""
        limit = self.cl.kernel_work_group_info.WORK_GROUP_SIZE
        allowed = min(_MAX_GROUP, *(k.get_work_group_info(limit, self._handle) for k in kernels))
        return 1 << (int(allowed).bit_length() - 1)

    def launch(self, kernel: Any, items: int, *arguments: object) -> None:
        """Run at least `items` work-items, in whole groups."""
        size = self.group_size(kernel)
        kernel(self.queue, (-(-items // size) * size,), (size,), *arguments)

    def upload(self, array: Any) -> Any:
        flags = self.cl.mem_flags
        return self.cl.Buffer(self.context, flags.READ_ONLY | flags.COPY_HOST_PTR, hostbuf=array)

    def allocate(self, size: int) -> Any:
        """`size` bytes that kernels may write."""
        return self.cl.Buffer(self.context, self.cl.mem_flags.READ_WRITE, size)


@cache
def _open_first() -> Device:
    return Device(_devices()[0])


def choose_device(device: str) -> Device | None:
    """The OpenCL device that the option selects, or None for numba on the CPU."""
    check_choice("device", device, DEVICES)
    if device == "cpu" or (device == "auto" and not any(map(_is_gpu, _devices()))):
        return None
    if not _devices():
        raise ProximityError(
            "device 'opencl' was asked for, but there is no OpenCL device; install the GPU's "
            "OpenCL driver, or `pip install 'pyopencl[pocl]'` for the CPU, or use device 'auto'"
        )
    return _open_first()


def describe_device(device: str) -> str:
    """What the option selects, in words."""
    chosen = choose_device(device)
    return "CPU (numba)" if chosen is None else f"OpenCL on {chosen.name}"
