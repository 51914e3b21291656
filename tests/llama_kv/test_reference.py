import hashlib

import numpy as np
import pytest

from kernels.reference import tables
from kernels.reference.attention import attention
from kernels.reference.codecs import CODECS, Polar, Qjl, Tbq, Tcq

CHECK_VALUES = {
    "tbq3_0": "a839fbba6eebb9c91ad9721bbb49",
    "tbq4_0": "a839566f868ab6aa8776666a9fb87777454c",
    "qjl1_256": "69033afa3fab4c31d63006460fb43fa09396735e2018d648c2b3a109abeff7bb0041",
}
# What theory gives for unit normal values: Lloyd-Max quantizers, and pi/2 * 128/256 for QJL.
ERRORS = {"tbq3_0": 0.0345, "tbq4_0": 0.0095, "q4_polar": 0.0095, "qjl1_256": 0.785}


def error(name):
    values = np.random.default_rng(2).standard_normal((256, 128), dtype=np.float32)
    return np.mean((CODECS[name].decode(CODECS[name].encode(values)) - values) ** 2)


@pytest.mark.parametrize("name", CHECK_VALUES)
def test_the_formats_check_values(name):
    values = np.sin(np.arange(CODECS[name].values) + 1).astype(np.float32)
    assert CODECS[name].encode(values).tobytes().hex() == CHECK_VALUES[name]


@pytest.mark.parametrize("name", ERRORS)
def test_the_error_is_what_theory_gives(name):
    assert error(name) == pytest.approx(ERRORS[name], rel=0.1)


def test_tcq_beats_tbq3_with_fewer_bits():
    assert 2**-6 < error("tbq3_tcq") < 0.7 * error("tbq3_0")  # No 3-bit code gets below the first.


@pytest.mark.parametrize("name", tables.GENERATED)
def test_each_committed_table_is_its_generators(name):
    np.testing.assert_array_equal(tables.read(name), tables.GENERATED[name][0]())


def test_the_tables_are_the_formats():
    signs = (Tbq.signs, Tcq.before, Tcq.after, Polar.signs)
    assert [np.packbits(vector > 0, bitorder="little").tobytes().hex() for vector in signs] == [
        "2d4b96a5",
        "a6fc951bb6a607bd44c4395b56af0db6",
        "6f1153e923709dc085ca5a489d9a5a41",
        "04cb343a54e8cba3f51079dab1262597",
    ]
    assert hashlib.sha256(Qjl.projection.tobytes()).hexdigest().startswith("87a698e74984538499b88a67b1cfe2d5")


@pytest.mark.parametrize("name", ["tbq4-codebook", "tcq-levels", "polar-centroids"])
def test_sixteen_level_tables_are_symmetric_as_the_avx2_lookup_assumes(name):
    np.testing.assert_array_equal(tables.read(name), -tables.read(name)[::-1])


def test_attention_on_a_case_worked_by_hand():
    keys, values = np.log([1.0, 3.0, 9.0]).reshape(1, 3, 1, 1), np.array([4.0, 8.0, 99.0]).reshape(1, 3, 1, 1)
    mask = np.array([[0, 0, -np.inf], [-np.inf] * 3])
    assert attention(np.ones((1, 2, 1, 1)), keys, values, 1.0, mask).ravel() == pytest.approx([7, 0])
