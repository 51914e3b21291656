"""A pytest plug-in that writes every call to ggml, with the results read back, to $GGML_CALLS."""

import os
import pickle
from pathlib import Path

import numpy as np

from tests.llama_kv.ggml import Ggml, Pointer

calls, made_by, contents = [], {}, {}
look_up = Ggml.__wrapped__.__getattr__


def described(value):
    if isinstance(value, Pointer):
        return "result", made_by[value.value]
    if isinstance(value, np.ndarray):
        data = value.tobytes()
        return value.dtype.char, contents.setdefault(data, data)
    return "plain", value


def recorded(ggml, name):
    def call(*arguments):
        result = look_up(ggml, name)(*arguments)
        made_by[result.value] = len(calls)
        calls.append((name, [described(value) for value in arguments if name != "ggml_init"]))
        return result

    return call


def pytest_sessionstart():
    Ggml.__wrapped__.__getattr__ = recorded


def pytest_sessionfinish():
    Path(os.environ["GGML_CALLS"]).write_bytes(pickle.dumps(calls))
