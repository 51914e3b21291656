"""Trains the TCQ codebook: `python -m kernels.reference.train_tcq`.

The trellis's 512 states share 16 levels, symmetric about zero, through a hash. This tries every
multiplier for the hash, and then runs Lloyd's algorithm on the levels. Stored TCQ caches depend on
the result, so the committed tables must not change.
"""

import numpy as np

from kernels.reference import tables
from kernels.reference.tables import Floats
from kernels.reference.trellis import level_indices, viterbi

SEED = 1
ROUNDS = 30


def _error(vectors: Floats, levels: Floats, multiplier: int) -> float:
    codebook = levels[level_indices(multiplier)]
    return float(np.sum((codebook[viterbi(vectors, codebook)] - vectors) ** 2))


def train() -> tuple[int, Floats]:
    vectors = np.random.default_rng(SEED).standard_normal((1024, 128), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    levels = tables.read("tbq4-codebook") * np.float32(0.9 / np.sqrt(128))
    shortlist = sorted(range(1, 512, 2), key=lambda multiplier: _error(vectors[:16], levels, multiplier))[:16]
    multiplier = min(shortlist, key=lambda multiplier: _error(vectors[:256], levels, multiplier))
    indices = level_indices(multiplier)
    for _ in range(ROUNDS):
        chosen = indices[viterbi(vectors, levels[indices])].ravel()
        sums, counts = np.bincount(chosen, vectors.ravel()), np.bincount(chosen)
        levels = ((sums - sums[::-1]) / (counts + counts[::-1])).astype(np.float32)
    return multiplier, levels


if __name__ == "__main__":
    multiplier, levels = train()
    origin = "From reference/train_tcq.py."
    tables.write("tcq-multiplier", f"Hashes a TBQ3_TCQ state to a level. {origin}", np.array([multiplier]), 1)
    tables.write(
        "tcq-levels", f"The levels of TBQ3_TCQ, for a unit vector of 128 values. {origin}", levels, 4
    )
