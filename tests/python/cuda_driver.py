"""Device memory through the CUDA driver, be it the stand-in or a real one."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np

STREAM_NON_BLOCKING = 1


class Gpu:
    def __init__(self, rank):
        self.driver = ctypes.CDLL("libcuda.so.1")
        count, device, context = ctypes.c_int(), ctypes.c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGetCount", byref(count))
        self.count, self.index = count.value, rank % count.value
        self.is_stand_in = hasattr(self.driver, "standin_read_log")
        self.call("cuDeviceGet", byref(device), self.index)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        code = getattr(self.driver, name)(*arguments)
        assert code == 0, f"{name} gave CUDA error {code}"

    def new_stream(self):
        stream = c_void_p()
        self.call("cuStreamCreate", byref(stream), STREAM_NON_BLOCKING)
        return stream.value

    def upload(self, values):
        array = DeviceArray(self, values.shape, values.dtype)
        self.call("cuMemcpyHtoD_v2", array.address, values.ctypes, c_size_t(values.nbytes))
        self.call("cuCtxSynchronize")
        return array


class DeviceArray:
    def __init__(self, gpu, shape, dtype):
        self.gpu, self.shape, self.dtype = gpu, shape, dtype
        self.nbytes = int(np.prod(shape)) * dtype.itemsize
        self.address = c_void_p()
        gpu.call("cuMemAlloc_v2", byref(self.address), c_size_t(max(self.nbytes, 1)))
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": dtype.str,
            "data": (self.address.value, False),
        }

    def __del__(self):
        self.gpu.driver.cuMemFree_v2(self.address)

    def copy_from(self, other, stream):
        """Only queues the copy."""
        size = c_size_t(self.nbytes)
        self.gpu.call("cuMemcpyAsync", self.address, other.address, size, c_void_p(stream))

    def download(self):
        values = np.empty(self.shape, self.dtype)
        self.gpu.call("cuMemcpyDtoH_v2", values.ctypes, self.address, c_size_t(self.nbytes))
        return values
