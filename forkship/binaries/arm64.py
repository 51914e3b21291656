"""The AArch64 scanner. Every instruction is one word, so whole batches are classified at once."""

from collections.abc import Iterator
from functools import cache

import capstone
import numpy as np
from numpy.typing import NDArray

from forkship.binaries.arm64_encodings import ENCODINGS
from forkship.binaries.spans import Span, Use, convincing_runs

Words = NDArray[np.uint32]

ROWS = [line.split(maxsplit=1) for line in ENCODINGS.splitlines() if line]
ROW_FEATURES = [(), *(() if names == "base" else tuple(names.split(",")) for names, _ in ROWS)]
NEEDS_A_FEATURE = np.array([bool(features) for features in ROW_FEATURES])
UNALLOCATED = ("...0001.", "...0011.", "0..0000.")
UDF = "00000000 00000000"  # also padding
# Branches and calls within 8 MB, the same through a register, and BRK: words that data rarely resembles.
EXITS = (".0010100 000", ".0010111 111", "1101011. 0..11111 0000", "11010100 001")
LOAD_LITERAL = "..011.00"
ADR = "0..10000"
LOAD = "....1.0."
# The runtime's atomic helpers test a flag in x16 (LDRB, CBZ) and only then run an LSE instruction.
ATOMICS_GUARD = ("00111001 01...... ......10 00010000", "00110100 ........ ........ ...10000")
DISASSEMBLER = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)


@cache
def mask_and_value(pattern: str) -> tuple[int, int]:
    bits = pattern.replace(" ", "").ljust(32, ".")
    return int(bits.replace("0", "1").replace(".", "0"), 2), int(bits.replace(".", "0"), 2)


def _matches(words: Words, *patterns: str) -> NDArray[np.bool_]:
    found = np.zeros(len(words), np.bool_)
    for mask, value in map(mask_and_value, patterns):
        found |= words & np.uint32(mask) == value
    return found


def classify(words: Words) -> NDArray[np.uint8]:
    """For each word, its index in ROW_FEATURES."""
    rows = np.zeros(len(words), np.uint8)
    for row in range(len(ROWS), 0, -1):
        rows[_matches(words, ROWS[row - 1][1])] = row
    return rows


def scan_arm64(data: bytes, address: int, spans: list[Span]) -> Iterator[tuple[Span, Use]]:
    skew = -address % 4
    words = np.frombuffer(data[skew : skew + max(0, len(data) - skew) // 4 * 4], "<u4")
    rows = classify(words)
    literal = _literals(words)
    counted = NEEDS_A_FEATURE[rows] & ~literal
    counted[2:] &= ~(
        _matches(words[:-2], ATOMICS_GUARD[0])
        & _matches(words[1:-1], ATOMICS_GUARD[1])
        & np.isin(rows[2:], [row for row, features in enumerate(ROW_FEATURES) if features == ("lse",)])
    )
    senseless = _matches(words, *UNALLOCATED) & ~_matches(words, UDF) & ~literal
    senseless[_table_starts(words)] = True
    exits = _matches(words, *EXITS)
    for span in spans:
        inside = slice((span.start - skew + 3) // 4, max(0, span.end - skew) // 4)
        if not counted[inside].any():
            continue
        wanted = counted[inside] & _code_among(senseless[inside], exits[inside], span.is_entry)
        indexes = np.flatnonzero(wanted) + inside.start
        _, firsts, counts = np.unique(rows[indexes], return_index=True, return_counts=True)
        for index, count in sorted(zip(indexes[firsts].tolist(), counts.tolist(), strict=True)):
            at = address + skew + 4 * index
            for feature in ROW_FEATURES[rows[index]]:
                yield span, Use(feature, count, at, _text(int(words[index]), at))


def _distance(word: int) -> int:
    """How many words away an ADR or a literal load points."""
    return (word >> 5 & 0x3FFFF) - (word >> 5 & 0x40000)


def _table_starts(words: Words) -> list[int]:
    """Places whose address the code takes and then loads from, as MSVC does for a jump table."""
    is_base_of_next = _matches(words[1:], LOAD) & (words[1:] >> 5 & 31 == words[:-1] & 31)
    takers = np.flatnonzero(_matches(words[:-1], ADR) & is_base_of_next).tolist()
    targets = [index + distance for index in takers if (distance := _distance(int(words[index])))]
    return [target for target in targets if 0 <= target < len(words)]


def _literals(words: Words) -> NDArray[np.bool_]:
    """The constants that the code loads from within itself."""
    literal = np.zeros(len(words), np.bool_)
    for index in np.flatnonzero(_matches(words, LOAD_LITERAL)).tolist():
        word = int(words[index])
        distance = _distance(word)
        is_vector = word >> 26 & 1
        size = ((1, 2, 1, 0), (1, 2, 4, 0))[is_vector][word >> 30]
        if index + distance >= 0:
            literal[index + distance : index + distance + size] = True
    return literal


def _code_among(senseless: NDArray[np.bool_], exits: NDArray[np.bool_], is_entry: bool) -> NDArray[np.bool_]:
    if not senseless.any():
        return ~senseless
    code = np.zeros_like(senseless)
    places = np.flatnonzero(senseless).tolist(), np.flatnonzero(exits).tolist()
    for run in convincing_runs(len(code), *places, is_entry):
        code[run.start : run.stop] = True
    return code


def _text(word: int, address: int) -> str:
    for _, _, mnemonic, operands in DISASSEMBLER.disasm_lite(word.to_bytes(4, "little"), address):
        return f"{mnemonic} {operands}".strip()
    return f".inst {word:#010x}"
