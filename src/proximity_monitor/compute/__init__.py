"""What kernels run on: the jit decorators, OpenCL devices and disk caches."""
