"""What every GPU backend must compute, against the NumPy reference, and what it must decline.

A backend's tests inherit from KernelCases and give it a `device` fixture.
"""

import numpy as np
import pytest

from kernels.reference.attention import attention, causal_mask, scores
from kernels.reference.codecs import CODECS, Polar, Qjl, hadamard
from tests.llama_kv.ggml import F16, F32
from tests.llama_kv.test_ops import Cache, any_cache, normal

# Sequences, positions, heads, KV heads, tokens. Between them they use each kv_attend_N, units that are
# short of rows, short tiles, and several parts of several tiles.
SHAPES = [(1, 1, 8, 2, 256), (2, 3, 6, 2, 67), (1, 1, 1, 1, 1), (1, 1, 2, 2, 700), (1, 2, 7, 1, 300)]
BF16, Q5_0 = 30, 6


def check(device, build, expected):
    for result in device.results(build, expected.shape):
        np.testing.assert_allclose(result, expected, atol=2e-5 * np.abs(expected).max(), equal_nan=False)


def check_bytes(device, build, expected):
    for result in device.results(build, expected.shape, np.uint8):
        np.testing.assert_array_equal(result, expected)


def flash_attention(queries, keys, values, mask, *, max_bias=0.0, soft_cap=0.0):
    def build(graph):
        inputs = graph.swapped(graph.tensor(queries)), keys.tensor(graph), values.tensor(graph)
        bias = None if mask is None else graph.tensor(mask.astype(np.float16))
        return graph.op("flash_attn_ext", *inputs, bias, 0.1, max_bias, soft_cap)

    return build


def empty(graph, type, *shape):
    return graph.op("new_tensor_4d", type, *[*shape, 1, 1, 1][:4])


def bare_attention(graph, key_type, value_type, size=128):
    inputs = empty(graph, F32, size), empty(graph, key_type, size, 9), empty(graph, value_type, size, 9)
    return graph.op("flash_attn_ext", *inputs, None, 1.0, 0.0, 0.0)


TBQ3 = CODECS["tbq3_0"].id
DECLINED = {
    "bf16 keys": lambda g: bare_attention(g, BF16, TBQ3),
    "q5_0 values": lambda g: bare_attention(g, TBQ3, Q5_0),
    "too wide a head": lambda g: bare_attention(g, TBQ3, CODECS["qjl1_256"].id, 640),
    "f16 queries": lambda g: g.op("mul_mat", empty(g, TBQ3, 128, 9), empty(g, F16, 128)),
    "transposed queries": lambda g: g.op(
        "mul_mat", empty(g, TBQ3, 128, 9), g.op("transpose", empty(g, F32, 4, 128))
    ),
    "ours on the right": lambda g: g.op("mul_mat", empty(g, F32, 128, 9), empty(g, TBQ3, 128)),
    "experts": lambda g: g.op(
        "mul_mat_id", empty(g, TBQ3, 128, 9, 2), empty(g, F32, 128), g.tensor(np.zeros(1, np.int32))
    ),
    "get_rows": lambda g: g.op("get_rows", empty(g, TBQ3, 128, 9), g.tensor(np.zeros(1, np.int32))),
    "a copy to f16": lambda g: g.op("cast", empty(g, TBQ3, 128), F16),
    "a copy from bf16": lambda g: g.op("cast", empty(g, BF16, 128), TBQ3),
    "a copy that reshapes": lambda g: g.op("cpy", empty(g, F32, 64, 2), empty(g, TBQ3, 128)),
    "concat": lambda g: g.op("concat", empty(g, TBQ3, 128), empty(g, TBQ3, 128), 1),
    "too many groups": lambda g: g.op("cast", empty(g, TBQ3, 128, 1 << 13, 1 << 13), F32),
}


class KernelCases:
    @pytest.mark.parametrize(
        ("row_type", "index_type"), [(np.float32, np.int32), (np.float32, np.int64), (np.float16, np.int64)]
    )
    @pytest.mark.parametrize("name", CODECS)
    def test_set_rows_gives_the_references_bytes(self, device, name, row_type, index_type):
        codec = CODECS[name]
        width = 160 if codec.values == 32 else 256  # 160 leaves a group partly idle
        rows = normal(2, 24, width) * 10 ** np.linspace(-5, 2, 24, dtype=np.float32)[:, None]
        rows[0, :3] = np.zeros(width), np.ones(width), np.eye(width)[5]
        rows = rows.astype(row_type)
        places = np.random.default_rng(0).permutation(30)[:24].astype(index_type)
        before = np.full((2, 30, width // codec.values * codec.size), 0xAB, np.uint8)
        expected = before.copy()
        expected[:, places] = codec.encode(rows.astype(np.float32))

        def build(graph):
            cache = graph.tensor(before, codec.id, width)
            return graph.op("set_rows", cache, graph.tensor(rows), graph.tensor(places))

        check_bytes(device, build, expected)

    def test_set_rows_skips_a_row_that_the_cache_lacks(self, device):
        rows, places = normal(4, 128), np.array([-1, 3, 1, (1 << 32) + 2])
        expected = np.zeros((3, 56), np.uint8)
        expected[1] = CODECS["tbq3_0"].encode(rows[2])

        def build(graph):
            cache = graph.tensor(np.zeros_like(expected), TBQ3)
            return graph.op("set_rows", cache, graph.tensor(rows), graph.tensor(places))

        check_bytes(device, build, expected)

    @pytest.mark.parametrize("name", CODECS)
    def test_a_context_shift_can_decode_and_encode(self, device, name):
        cache = Cache(name, normal(2, 3, 2, 96 if CODECS[name].values == 32 else 256))
        check(device, lambda graph: graph.op("cast", cache.tensor(graph), F32), cache.decoded.swapaxes(1, 2))
        check_bytes(
            device,
            lambda graph: graph.op("cast", graph.swapped(graph.tensor(cache.plain)), cache.id),
            cache.encoded.swapaxes(1, 2),
        )

    @pytest.mark.parametrize("shape", SHAPES[1:4])
    @pytest.mark.parametrize(
        ("name", "op", "prepare", "options"),
        [
            ("qjl1_256", "qjl", Qjl().sketch, []),
            *((name, "tbq", np.copy, []) for name in ("tbq3_0", "tbq4_0", "tbq3_tcq")),
            *(("q4_polar", "polar", np.copy, [residual]) for residual in (False, True)),
            *(("q4_polar", "polar_preht", hadamard, [residual]) for residual in (False, True)),
        ],
    )
    def test_score_ops(self, device, shape, name, op, prepare, options):
        sequences, positions, heads, kv_heads, tokens = shape
        queries = normal(sequences, positions, heads, 128, seed=1)
        keys = Cache(name, normal(sequences, tokens, kv_heads, 128))

        def build(graph):
            inputs = graph.tensor(prepare(queries)), keys.tensor(graph)
            return graph.op(f"attn_score_{op}", *inputs, kv_heads, *options)

        decoded = Polar(residual=True).decode(keys.encoded) if any(options) else keys.decoded
        check(device, build, scores(queries, decoded))

    @pytest.mark.parametrize("name", CODECS)
    def test_keys_without_flash_attention(self, device, name):
        queries, keys = normal(2, 3, 6, 256, seed=1), Cache(name, normal(1, 70, 2, 256))

        def build(graph):
            return graph.op("mul_mat", keys.tensor(graph), graph.swapped(graph.tensor(queries)))

        check(device, build, scores(queries, keys.decoded.repeat(2, axis=0)).swapaxes(1, 2))

    @pytest.mark.parametrize(
        ("shape", "masked", "first"),
        [
            *((shape, masked, None) for shape in SHAPES for masked in (False, True)),
            *((shape, masked, shape[-1] // 2) for shape in SHAPES for masked in (False, True)),
            (SHAPES[1], False, -2),
            ((1, 1, 2, 1, 33000), False, None),  # more parts than a group has threads
        ],
    )
    def test_the_fused_op(self, device, shape, masked, first):
        sequences, positions, heads, kv_heads, tokens = shape
        queries = normal(sequences, positions, heads, 128, seed=1)
        keys = Cache("qjl1_256", normal(sequences, tokens, kv_heads, 128))
        values = Cache("tbq3_0", normal(sequences, tokens, kv_heads, 128, seed=2))
        bias = normal(positions, tokens).astype(np.float16) * masked
        if masked:
            bias[:, 10:270] = bias[1:2] = -np.inf  # a whole tile, and a position that sees nothing
        causal = first is not None

        def build(graph):
            inputs = graph.tensor(Qjl().sketch(queries)), keys.tensor(graph), values.tensor(graph)
            mask = graph.tensor(bias) if masked else None
            return graph.op("fused_attn_qjl_tbq_ext", *inputs, mask, kv_heads, 0.2, causal, first or 0)

        mask = bias + causal_mask(positions, tokens, first if causal else tokens)
        check(device, build, attention(queries, keys.decoded, values.decoded, 0.2, mask))

    @pytest.mark.parametrize(
        ("key_type", "value_type", "key_size", "value_size"),
        [
            *((name, name, size, size) for name in CODECS for size in (128, 256)),
            *((name, name, size, size) for name in ("tbq3_0", "tbq4_0") for size in (32, 96)),
            *((name, "tbq3_0", 64, 64) for name in ("f16", "q8_0", "q4_0")),
            *(("tbq4_0", name, 160, 160) for name in ("f16", "q8_0", "q4_0")),
            ("qjl1_256", "tbq3_0", 128, 128),
            ("qjl1_256", "q4_polar", 128, 128),
            ("f16", "tbq3_tcq", 72, 128),
            ("tbq3_0", "qjl1_256", 576, 512),
        ],
    )
    def test_flash_attention(self, device, key_type, value_type, key_size, value_size):
        queries, mask = normal(2, 2, 6, key_size, seed=1), causal_mask(2, 150, 140)
        keys = any_cache(device.ggml, key_type, normal(2, 150, 2, key_size))
        values = any_cache(device.ggml, value_type, normal(2, 150, 2, value_size, seed=2))
        expected = attention(queries, keys.decoded, values.decoded, 0.1, mask)
        check(device, flash_attention(queries, keys, values, mask), expected)

    @pytest.mark.parametrize(
        ("options", "has_sinks"),
        [({}, False), ({"max_bias": 8.0}, False), ({"soft_cap": 1.5}, False), ({}, True)],
    )
    def test_alibi_soft_caps_sinks_and_each_sequences_mask_are_as_on_the_cpu(
        self, device, options, has_sinks
    ):
        queries, mask = normal(2, 2, 6, 128, seed=1), normal(2, 3, 2, 300)
        keys, values = (Cache("tbq4_0", normal(2, 300, 2, 128, seed=seed)) for seed in (2, 3))

        def build(graph):
            node = flash_attention(queries, keys, values, mask, **options)(graph)
            if has_sinks:
                device.ggml.ggml_flash_attn_ext_add_sinks(node, graph.tensor(6 + normal(6)))
            return node

        with device.ggml.graph(threads=1) as graph:
            expected = graph.result(build(graph), queries.shape)
        check(device, build, expected)

    @pytest.mark.parametrize("name", DECLINED)
    def test_what_has_no_kernel_is_declined(self, device, name):
        assert device.supports(lambda graph: bare_attention(graph, TBQ3, TBQ3))
        assert not device.supports(DECLINED[name])
