"""Usage: replay.py PLUG-IN CALLS. Repeats what recording.py wrote, and compares the results."""

import ctypes
import pickle
import sys


class InitParams(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("memory", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


def argument(kind, value):
    if kind == "result":
        return ctypes.c_void_p(results[value])
    if kind != "plain":
        return value
    return ctypes.c_float(value) if isinstance(value, float) else ctypes.c_int64(value or 0)


def agree(kind, expected, found):
    if kind != "f" or expected == found:
        return expected == found
    expected, found = (memoryview(data).cast("f") for data in (expected, found))
    limit = 2e-5 * max(map(abs, expected))
    return all(map(limit.__ge__, map(abs, map(float.__sub__, expected, found))))


library, results, verdicts = ctypes.CDLL(sys.argv[1]), [], []
with open(sys.argv[2], "rb") as stream:  # noqa: PTH123 (pathlib takes seconds to import under Bochs)
    calls = pickle.load(stream)
for name, described in calls:
    function = library[name]
    function.restype = ctypes.c_void_p
    arguments = [argument(*item) for item in described] or [InitParams(1 << 22, None, True)] * (
        name == "ggml_init"
    )
    if name == "ggml_backend_tensor_get":
        arguments[1] = found = ctypes.create_string_buffer(len(arguments[1]))
    results.append(function(*arguments))
    if name == "ggml_backend_tensor_get":
        verdicts.append(agree(*described[1], found.raw))
print(f"{verdicts.count(True)} results agree, and {verdicts.count(False)} do not")
