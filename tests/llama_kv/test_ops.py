"""The bundle's compiled kernels against the NumPy reference, on each CPU variant."""

import numpy as np
import pytest

from kernels.reference.attention import attention, causal_mask, scores
from kernels.reference.codecs import CODECS, Polar, Qjl, hadamard
from tests.llama_kv.ggml import F16, F32, Q4_0, Q8_0, Ggml

pytestmark = pytest.mark.bundle

# Sequences, positions, heads, KV heads, tokens: one query; odd groups and a part of a tile;
# several units for a head, ending in a part of a panel, and in less than a batch; fewer heads than threads.
SHAPES = [(1, 1, 32, 8, 256), (2, 3, 6, 2, 67), (1, 19, 7, 1, 130), (1, 33, 6, 2, 65)]
SHAPES += [(1, 1, 1, 1, 1), (1, 1, 2, 1, 700)]
THREADS = (1, 2, 7)
FLOATS = {"f16": (F16, np.float16), "f32": (F32, np.float32)}


@pytest.fixture(params=["x64", "haswell", "skylakex"])
def ggml(request, bundle):
    ggml = Ggml(bundle / "lib", request.param)
    if not ggml.runs_here:
        pytest.skip(f"needs a CPU that can run the {request.param} variant")
    return ggml


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


class Cache:
    """Encoded by the reference, in the live layout, and seen through a view that leaves out some padding."""

    def __init__(self, name, plain):
        self.plain = plain
        if name in FLOATS:
            self.id, dtype = FLOATS[name]
            self.decoded = self.encoded = plain.astype(dtype)
        else:
            self.id, self.encoded = CODECS[name].id, CODECS[name].encode(plain)
            self.decoded = CODECS[name].decode(self.encoded)

    def tensor(self, graph):
        padded = np.pad(self.encoded.view(np.uint8), ((0, 0), (0, 5), (0, 0), (0, 0)), constant_values=0xFF)
        whole = graph.tensor(padded, self.id, self.plain.shape[-1])
        return graph.swapped(graph.op("view_4d", whole, *self.plain.shape[::-1], *padded.strides[2::-1], 0))


def any_cache(ggml, name, plain):
    if name not in ("q8_0", "q4_0"):
        return Cache(name, plain)
    cache = Cache("f16", plain)
    cache.id = Q8_0 if name == "q8_0" else Q4_0
    cache.encoded, cache.decoded = ggml.quantize(cache.id, plain), np.empty_like(plain)
    getattr(ggml, f"dequantize_row_{name}")(cache.encoded, cache.decoded, plain.size)
    return cache


def check(ggml, build, expected):
    for threads in THREADS:
        with ggml.graph(threads) as graph:
            result = graph.result(build(graph), expected.shape)
        np.testing.assert_allclose(
            result, expected, atol=2e-5 * np.abs(expected).max(), err_msg=f"{threads=}"
        )
    return result


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("name", CODECS)
def test_set_rows_gives_the_references_bytes(ggml, name, index_type):
    codec = CODECS[name]
    rows = normal(64, 256) * 10 ** np.linspace(-5, 2, 64, dtype=np.float32)[:, None]
    rows[0], rows[1], rows[2] = 0, 1, np.eye(256)[5]
    places = np.random.default_rng(0).permutation(80)[:64].astype(index_type)
    expected = np.zeros((80, 256 // codec.values * codec.size), np.uint8)
    with ggml.graph(2) as graph:
        node = graph.op(
            "set_rows", graph.tensor(expected.copy(), codec.id, 256), graph.tensor(rows), graph.tensor(places)
        )
        result = graph.result(node, expected.shape, np.uint8)
    expected[places] = codec.encode(rows)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("name", CODECS)
def test_decoding_gives_the_references_values(ggml, name):
    cache = Cache(name, normal(1, 1, 9, 256))
    check(ggml, lambda graph: graph.op("cast", graph.tensor(cache.encoded, cache.id, 256), 0), cache.decoded)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("name", "op", "prepare", "options"),
    [
        ("qjl1_256", "qjl", Qjl().sketch, []),
        *((name, "tbq", np.copy, []) for name in ("tbq3_0", "tbq4_0", "tbq3_tcq")),
        *(("q4_polar", "polar", np.copy, [residual]) for residual in (False, True)),
        *(("q4_polar", "polar_preht", hadamard, [residual]) for residual in (False, True)),
    ],
)
def test_score_ops(ggml, shape, name, op, prepare, options):
    sequences, positions, heads, kv_heads, tokens = shape
    queries, keys = (
        normal(sequences, positions, heads, 128, seed=1),
        Cache(name, normal(sequences, tokens, kv_heads, 128)),
    )
    decoded = Polar(residual=True).decode(keys.encoded) if any(options) else keys.decoded

    def build(graph):
        return graph.op(
            f"attn_score_{op}", graph.tensor(prepare(queries)), keys.tensor(graph), kv_heads, *options
        )

    check(ggml, build, scores(queries, decoded))


@pytest.mark.parametrize("shape", [*SHAPES, (1, 1, 4, 1, 9000)])
@pytest.mark.parametrize("masking", ["none", "causal", "mask", "both"])
def test_the_fused_op(ggml, shape, masking):
    sequences, positions, heads, kv_heads, tokens = shape
    queries = normal(sequences, positions, heads, 128, seed=1)
    keys = Cache("qjl1_256", normal(sequences, tokens, kv_heads, 128))
    values = Cache("tbq3_0", normal(sequences, tokens, kv_heads, 128, seed=2))
    bias = normal(positions, tokens).astype(np.float16)
    bias[:, 10:140] = bias[1:2] = -np.inf  # whole tiles, and a position that sees nothing
    causal, masked, first = masking in ("causal", "both"), masking in ("mask", "both"), tokens // 2
    mask = (bias if masked else np.zeros(bias.shape)) + (
        causal_mask(positions, tokens, first) if causal else 0
    )

    def build(graph):
        inputs = graph.tensor(Qjl().sketch(queries)), keys.tensor(graph), values.tensor(graph)
        if masking == "none":
            return graph.op("fused_attn_qjl_tbq", *inputs, kv_heads, 0.2)
        return graph.op(
            "fused_attn_qjl_tbq_ext",
            *inputs,
            graph.tensor(bias) if masked else None,
            kv_heads,
            0.2,
            causal,
            first,
        )

    check(ggml, build, attention(queries, keys.decoded, values.decoded, 0.2, mask))


@pytest.mark.parametrize("positions", [1, 3, 13])
@pytest.mark.parametrize("size", [128, 256])
@pytest.mark.parametrize(
    ("key_type", "value_type", "similarity"),
    [
        ("tbq4_0", "tbq4_0", 0.98),
        ("q4_polar", "q4_polar", 0.98),
        ("tbq3_tcq", "tbq3_tcq", 0.96),
        ("tbq3_0", "tbq3_0", 0.95),
        ("qjl1_256", "tbq3_0", 0.55),
        ("f16", "qjl1_256", 0.7),
        ("tbq3_tcq", "f16", 0.98),
        ("q8_0", "tbq4_0", 0.99),
        ("tbq4_0", "q8_0", 0.99),
        ("q4_0", "tbq4_0", 0.98),
        ("tbq4_0", "f32", 0.99),
    ],
)
def test_flash_attention_matches_the_reference_and_resembles_true_attention(
    ggml, positions, size, key_type, value_type, similarity
):
    queries, mask, scale = normal(2, positions, 6, size, seed=1), causal_mask(positions, 150, 100), size**-0.5
    keys, values = (
        any_cache(ggml, key_type, normal(2, 150, 2, size)),
        any_cache(ggml, value_type, normal(2, 150, 2, size, seed=2)),
    )

    def build(graph):
        inputs = graph.swapped(graph.tensor(queries)), keys.tensor(graph), values.tensor(graph)
        return graph.op("flash_attn_ext", *inputs, graph.tensor(mask.astype(np.float16)), scale, 0.0, 0.0)

    result = check(ggml, build, attention(queries, keys.decoded, values.decoded, scale, mask)).ravel()
    true = attention(queries, keys.plain, values.plain, scale, mask).ravel()
    assert result @ true / np.linalg.norm(result) / np.linalg.norm(true) > similarity


@pytest.mark.parametrize("name", CODECS)
def test_keys_without_flash_attention(ggml, name):
    queries, keys = normal(2, 5, 6, 128, seed=1), Cache(name, normal(2, 70, 2, 128))

    def build(graph):
        return graph.op("mul_mat", keys.tensor(graph), graph.swapped(graph.tensor(queries)))

    check(ggml, build, scores(queries, keys.decoded).swapaxes(1, 2))
