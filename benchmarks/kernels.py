"""llama-kv's CPU kernels against ggml's F16 ones: 32 query heads, 8 KV heads of size 128, 2 threads."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measure import Figures, unpacked_bundle
from kernels.reference.codecs import CODECS
from tests.llama_kv.ggml import F16, Q4_0, Q8_0, Ggml, Graph, Pointer

HEADS, KV_HEADS, THREADS = 32, 8, 2
TYPES = {"f16": F16, "q8_0": Q8_0, "q4_0": Q4_0} | {name: codec.id for name, codec in CODECS.items()}
_ROUNDS = 9

Case = Callable[["Inputs"], Pointer]


class Inputs:
    """Tensors in the live cache's layout, made once for all copies of a node."""

    def __init__(self, graph: Graph, tokens: int, positions: int) -> None:
        self.graph, self.tokens, self.positions = graph, tokens, positions
        self._random = np.random.default_rng(1)
        self._made: dict[object, Pointer] = {}

    def queries(self, size: int = 128) -> Pointer:
        shape = (self.positions, HEADS, size)
        return self._once(size, lambda: self.graph.tensor(self._random.standard_normal(shape, np.float32)))

    def cache(self, role: str, name: str) -> Pointer:
        def make() -> Pointer:
            rows = self.graph.ggml.quantize(TYPES[name], self._random.standard_normal((509, 128), np.float32))
            chosen = rows[self._random.integers(len(rows), size=(self.tokens, KV_HEADS))]
            return self.graph.swapped(self.graph.tensor(chosen, TYPES[name]))

        return self._once(role, make)

    def _once(self, key: object, make: Callable[[], Pointer]) -> Pointer:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


def _flash(keys: str, values: str) -> Case:
    return lambda x: x.graph.op(
        "flash_attn_ext",
        x.graph.swapped(x.queries()),
        x.cache("k", keys),
        x.cache("v", values),
        None,
        0.088,
        0.0,
        0.0,
    )


def _score(op: str, name: str, *options: int) -> Case:
    size = 256 if name == "qjl1_256" else 128
    return lambda x: x.graph.op(op, x.queries(size), x.cache("k", name), KV_HEADS, *options)


def _fused(x: Inputs) -> Pointer:
    caches = x.cache("k", "qjl1_256"), x.cache("v", "tbq3_0")
    return x.graph.op("fused_attn_qjl_tbq", x.queries(256), *caches, KV_HEADS, 0.088)


# The first of each group is what the others are compared with.
ATTENTION = {"f16 flash_attn_ext": _flash("f16", "f16"), "fused op": _fused}
ATTENTION |= {
    f"{name} flash_attn_ext": _flash(name, name) for name in ("tbq3_0", "tbq4_0", "tbq3_tcq", "q4_polar")
}
ATTENTION |= {
    f"{keys}/{values} flash_attn_ext": _flash(keys, values)
    for keys, values in (("qjl1_256", "tbq3_0"), ("q8_0", "tbq4_0"))
}
SCORES: dict[str, Case] = {
    "f16 mul_mat": lambda x: x.graph.op("mul_mat", x.cache("k", "f16"), x.graph.swapped(x.queries())),
    "qjl1_256 score": _score("attn_score_qjl", "qjl1_256"),
    **{f"{name} score": _score("attn_score_tbq", name) for name in ("tbq3_0", "tbq4_0", "tbq3_tcq")},
    "q4_polar score": _score("attn_score_polar", "q4_polar", False),
    "q4_polar rotated score": _score("attn_score_polar_preht", "q4_polar", False),
}


def decode_step(scratch: Path) -> Figures:
    """One query at 512, 4,096 and 32,768 tokens, on each CPU variant that runs here."""
    return _compare_all(scratch, [(512, 1), (4096, 1), (32768, 1)])


def prompt_batch(scratch: Path) -> Figures:
    """The same for 256 queries at 2,048 tokens."""
    return _compare_all(scratch, [(2048, 256)])


def encoding(scratch: Path) -> Figures:
    """Microseconds for SET_ROWS to encode 128 values, on one thread."""
    rows = np.random.default_rng(1).standard_normal((8192, 128), np.float32)
    figures = {}
    for variant, ggml in _variants(scratch):
        for name, type in TYPES.items():
            with ggml.graph(1) as graph:
                cache = graph.op("new_tensor_2d", type, 128, len(rows))
                graph.prepare(graph.op("set_rows", cache, *map(graph.tensor, (rows, np.arange(len(rows))))))
                seconds = min(_seconds(graph.compute) for _ in range(_ROUNDS))
            figures[f"{variant} {name} us"] = round(seconds / len(rows) * 1e6, 2)
    return figures


def _variants(scratch: Path) -> list[tuple[str, Ggml]]:
    folder = unpacked_bundle(scratch) / "lib"
    return [(name, ggml) for name in ("haswell", "skylakex") if (ggml := Ggml(folder, name)).runs_here]


def _compare_all(scratch: Path, shapes: list[tuple[int, int]]) -> Figures:
    figures = {}
    for variant, ggml in _variants(scratch):
        for tokens, positions in shapes:
            for cases in (ATTENTION, SCORES):
                seconds = _time_in_turn(ggml, cases, tokens, positions)
                baseline, *others = seconds
                figures[f"{variant} {tokens} {baseline} us"] = round(seconds[baseline] * 1e6)
                for name in others:
                    figures[f"{variant} {tokens} {name} speedup"] = round(
                        seconds[baseline] / seconds[name], 2
                    )
    return figures


def _time_in_turn(ggml: Ggml, cases: dict[str, Case], tokens: int, positions: int) -> dict[str, float]:
    copies = max(65536 // (tokens * positions), 1)  # hides the cost of starting threads
    with ExitStack() as stack:
        graphs = {name: stack.enter_context(ggml.graph(THREADS)) for name in cases}
        for name, graph in graphs.items():
            inputs = Inputs(graph, tokens, positions)
            graph.prepare(*(cases[name](inputs) for _ in range(copies)))
        rounds = [{name: _seconds(graph.compute) for name, graph in graphs.items()} for _ in range(_ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) / copies for name in cases}


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started
