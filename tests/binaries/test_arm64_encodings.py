"""The table of encodings against LLVM's disassembler, on random words and words from each pattern."""

import random

import numpy as np
import pytest

from forkship.binaries import CPU_FEATURES
from forkship.binaries.arm64 import ROW_FEATURES, ROWS, classify, mask_and_value
from tests.binaries.oracles import valid_arm64_words

SYSTEM_SPACE = 0xD5  # LLVM decodes any word here as a move to or from some register
LLVM_NAMES = {"fp16": "fullfp16"}


@pytest.fixture(scope="module")
def needs():
    draw = random.Random(1)
    patterns = [mask_and_value(pattern) for _, pattern in ROWS] * 40 + [(0, 0)] * 30000
    words = [draw.getrandbits(32) & ~mask | value for mask, value in patterns]
    words = sorted(valid_arm64_words([word for word in words if word >> 24 != SYSTEM_SPACE], "+all"))
    rows = classify(np.array(words, np.uint32))
    return {word: ROW_FEATURES[row] for word, row in zip(words, rows, strict=True)}


def test_every_name_is_listed():
    assert {name for names in ROW_FEATURES for name in names} == CPU_FEATURES["arm64"]


def test_base_instructions_need_nothing_and_all_others_something(needs):
    base = valid_arm64_words(list(needs), "+v8a")
    assert not [hex(word) for word in base if needs[word]]
    newer = (
        valid_arm64_words(list(needs), "+v9.3a,+fullfp16,+fp16fml,+sme2,+mte,+cssc,+crypto,+sha3,+sm4") - base
    )
    assert not [hex(word) for word in newer if not needs[word]]


@pytest.mark.parametrize(
    "feature", ["dotprod", "i8mm", "bf16", "fp16", "lse", "rcpc", "rdm", "crc", "aes", "sha2"]
)
def test_feature_enables_exactly_its_words(needs, feature):
    candidates = [word for word, names in needs.items() if names]
    enabled = valid_arm64_words(candidates, "+" + LLVM_NAMES.get(feature, feature))
    assert enabled == {word for word, names in needs.items() if names == (feature,)} != set()


def test_sve_is_never_taken_for_sve2(needs):
    enabled = valid_arm64_words(list(needs), "+sve")
    assert {needs[word] for word in enabled} == {(), ("fp16",), ("sve",)}
