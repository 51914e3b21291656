"""Reads the committed tables, and makes those that have a generator.

`python -m kernels.reference.tables` writes them again. `train_tcq` makes the TCQ codebook.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).parent.parent / "tables"
_MASK64 = (1 << 64) - 1

Floats = NDArray[np.float32]


def read(name: str) -> Floats:
    return np.loadtxt(FOLDER / f"{name}.txt", dtype=np.float32).ravel()


def write(name: str, comment: str, values: NDArray[np.generic], columns: int) -> None:
    words = [np.format_float_positional(value, trim="-") for value in values.astype(np.float32)]
    lines = (" ".join(words[start : start + columns]) for start in range(0, len(words), columns))
    (FOLDER / f"{name}.txt").write_text(f"# {comment}\n" + "\n".join(lines) + "\n")


def _uniforms() -> Iterator[float]:
    """SplitMix64."""
    state = 42 ^ 0xC0FFEE1234567890
    while True:
        state = mixed = (state + 0x9E3779B97F4A7C15) & _MASK64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _MASK64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _MASK64
        yield ((mixed ^ mixed >> 31) >> 11 | 1) / 2**53


def qjl_projection() -> Floats:
    """Box-Muller."""
    uniforms, values = _uniforms(), []
    for _ in range(128 * 256 // 2):
        radius, angle = math.sqrt(-2 * math.log(next(uniforms))), 2 * math.pi * next(uniforms)
        values += [radius * math.cos(angle), radius * math.sin(angle)]
    return np.array(values, np.float32)


def polar_signs() -> Floats:
    """xorshift32."""
    state, signs = 42, []
    for _ in range(128):
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        signs.append(1 if state & 1 else -1)
    return np.array(signs, np.float32)


def tcq_signs() -> Floats:
    generator = np.random.default_rng(42)
    return np.concatenate([generator.choice([-1, 1], 128) for _ in range(2)]).astype(np.float32)


GENERATED = {
    "qjl-projection": (qjl_projection, "QJL's projection: 128 rows of 256 standard normal values.", 256),
    "polar-signs": (polar_signs, "The direction of Q4_POLAR's residual.", 16),
    "tcq-signs": (tcq_signs, "TBQ3_TCQ's signs: 128 for before the transform, then 128 for after.", 16),
}

if __name__ == "__main__":
    for name, (generate, comment, columns) in GENERATED.items():
        write(name, f"{comment} From reference/tables.py.", generate(), columns)
