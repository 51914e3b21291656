"""Just enough of ggml through ctypes to run one node on one CPU variant. Arrays are in NumPy's order."""

import ctypes
from contextlib import contextmanager
from functools import cache

import numpy as np

F32, F16, Q4_0, Q8_0, I32, I64 = 0, 1, 2, 8, 26, 27
_TYPES = {np.float32: F32, np.float16: F16, np.int32: I32, np.int64: I64}


class Pointer(ctypes.c_void_p):
    """Unlike c_void_p itself, it is not turned into an int when returned."""


class _InitParams(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("memory", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


def _argument(value):
    if isinstance(value, np.ndarray):
        return value.ctypes
    if isinstance(value, float):
        return ctypes.c_float(value)
    return ctypes.c_int64(value) if isinstance(value, int) else value


@cache
class Ggml:
    def __init__(self, folder, variant):
        self.library = ctypes.CDLL(folder / f"libggml-cpu-{variant}.so")
        self.runs_here = bool(self.library.ggml_backend_score())

    def __getattr__(self, name):
        function = self.library[name]
        function.restype = Pointer
        return lambda *arguments: function(*map(_argument, arguments))

    def quantize(self, type, rows):
        size = self.ggml_row_size(type, rows.shape[-1]).value
        data = np.zeros((*rows.shape[:-1], size), np.uint8)
        self.ggml_quantize_chunk(type, rows, data, 0, rows.size // rows.shape[-1], rows.shape[-1], None)
        return data

    @contextmanager
    def graph(self, threads):
        graph = Graph(self, threads)
        try:
            yield graph
        finally:
            graph.close()


class Graph:
    def __init__(self, ggml, threads):
        self.ggml = ggml
        self.context = ggml.ggml_init(_InitParams(1 << 22, None, True))
        self.backend = ggml.ggml_backend_cpu_init()
        ggml.ggml_backend_cpu_set_n_threads(self.backend, threads)
        self.inputs = []
        self.buffer = self.graph = None

    def tensor(self, array, type=None, row=128):
        """With a `type`, the array holds encoded rows of `row` values."""
        shape = [array.shape[-1] if type is None else row, *array.shape[-2::-1], 1, 1, 1][:4]
        tensor = self.op("new_tensor_4d", _TYPES[array.dtype.type] if type is None else type, *shape)
        self.inputs.append((tensor, np.ascontiguousarray(array)))
        return tensor

    def swapped(self, tensor):
        """A view with heads and tokens exchanged."""
        return self.op("permute", tensor, 0, 2, 1, 3)

    def op(self, name, *arguments):
        return getattr(self.ggml, f"ggml_{name}")(self.context, *arguments)

    def prepare(self, *nodes):
        self.graph = self.op("new_graph")
        for node in nodes:
            self.ggml.ggml_build_forward_expand(self.graph, node)
        self.buffer = self.ggml.ggml_backend_alloc_ctx_tensors(self.context, self.backend)
        self.ggml.ggml_backend_buffer_clear(self.buffer, 0xFF)  # so that whatever is left unwritten is NaN
        for tensor, array in self.inputs:
            self.ggml.ggml_backend_tensor_set(tensor, array, 0, array.nbytes)

    def compute(self):
        status = self.ggml.ggml_backend_graph_compute(self.backend, self.graph)
        assert ctypes.c_int(status.value or 0).value == 0

    def result(self, node, shape, dtype=np.float32):
        self.prepare(node)
        self.compute()
        array = np.empty(shape, dtype)
        assert array.nbytes == self.ggml.ggml_nbytes(node).value
        self.ggml.ggml_backend_tensor_get(node, array, 0, array.nbytes)
        return array

    def close(self):
        self.ggml.ggml_backend_buffer_free(self.buffer)
        self.ggml.ggml_backend_free(self.backend)
        self.ggml.ggml_free(self.context)
