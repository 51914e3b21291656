"""The bundle's compiled kernels against the reference."""

import ctypes

import numpy as np
import pytest

from kernels.reference import tbq

pytestmark = [pytest.mark.bundle, pytest.mark.parametrize("bits", [3, 4])]


def call(library, name, *arguments):
    converted = (a.ctypes if isinstance(a, np.ndarray) else ctypes.c_int64(a) for a in arguments)
    getattr(library, name)(*converted)


@pytest.fixture
def values():
    generator = np.random.default_rng(7)
    blocks = generator.standard_normal((4096, 32)) * 10.0 ** generator.uniform(-6, 3, (4096, 1))
    blocks[0], blocks[1], blocks[2] = 0, 1, np.eye(32)[5]
    return blocks.astype(np.float32).ravel()


def test_the_codec_gives_the_references_bytes_and_values(bundle, values, bits):
    base = ctypes.CDLL(bundle / "lib/libggml-base.so")
    expected = tbq.encode(values, bits)
    blocks, decoded = np.zeros_like(expected), np.zeros_like(values)
    call(base, f"quantize_row_tbq{bits}_0_ref", values, blocks, values.size)
    call(base, f"dequantize_row_tbq{bits}_0", blocks, decoded, values.size)
    np.testing.assert_array_equal(blocks, expected)
    np.testing.assert_array_equal(decoded, tbq.decode(expected, bits))


@pytest.mark.parametrize("variant", ["x64", "haswell", "skylakex"])
def test_each_variants_dot_product_is_that_of_the_decoded_row(bundle, bits, variant):
    library = ctypes.CDLL(bundle / f"lib/libggml-cpu-{variant}.so")
    if not library.ggml_backend_score():
        pytest.skip(f"needs a CPU that can run the {variant} variant")
    library.ggml_cpu_init()
    key, query = np.random.default_rng(bits).standard_normal((2, 128), dtype=np.float32)
    blocks, product = np.zeros_like(tbq.encode(key, bits)), np.zeros(1, np.float32)
    call(library, f"quantize_row_tbq{bits}_0", key, blocks, key.size)
    call(library, f"ggml_vec_dot_tbq{bits}_0_f32", key.size, product, 0, blocks, 0, query, 0, 1)
    assert product[0] == pytest.approx(tbq.decode(tbq.encode(key, bits), bits) @ query, abs=1e-4)
