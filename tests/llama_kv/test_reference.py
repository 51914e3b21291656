import numpy as np
import pytest

from kernels.reference import tbq

CHECK_VALUES = {3: "a839fbba6eebb9c91ad9721bbb49", 4: "a839566f868ab6aa8776666a9fb87777454c"}


@pytest.mark.parametrize("bits", [3, 4])
def test_the_reference_gives_the_formats_check_value(bits):
    assert tbq.encode(np.sin(np.arange(1, 33)).astype(np.float32), bits).tobytes().hex() == CHECK_VALUES[bits]


@pytest.mark.parametrize(("bits", "limit"), [(3, 0.035), (4, 0.0096)])
def test_the_error_is_that_of_an_optimal_quantizer_for_normal_values(bits, limit):
    values = np.random.default_rng(1).standard_normal(1 << 16, dtype=np.float32)
    assert 0.8 * limit < np.mean((tbq.decode(tbq.encode(values, bits), bits) - values) ** 2) < limit


def test_the_sign_table_is_the_formats():
    assert np.packbits(tbq.SIGNS > 0, bitorder="little").tobytes().hex() == "2d4b96a5"
