"""TBQ3_0 and TBQ4_0 in NumPy, written from the format's definition: the oracle for the kernels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BLOCK = 32

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]


def _table(name: str) -> Floats:
    return np.loadtxt(Path(__file__).parent.parent / f"tables/{name}.txt", dtype=np.float32).ravel()


SIGNS = _table("tbq-signs")
CODEBOOKS = {3: _table("tbq3-codebook"), 4: _table("tbq4-codebook")}
# Where each code is stored. TBQ4_0 pairs code j with code j+16 in one byte.
_ORDER = {3: np.arange(BLOCK), 4: np.arange(BLOCK).reshape(2, -1).T.ravel()}


def hadamard(blocks: Floats) -> Floats:
    """Butterflies with strides 1, 2, 4 and so on, which fixes the rounding."""
    for stride in (1, 2, 4, 8, 16):
        pairs = blocks.reshape(-1, 2, stride)
        blocks = np.stack([pairs[:, 0] + pairs[:, 1], pairs[:, 0] - pairs[:, 1]], axis=1)
    return blocks.reshape(-1, BLOCK) * np.float32(BLOCK**-0.5)


def encode(values: Floats, bits: int) -> Bytes:
    """One row of bytes for each block."""
    rotated = hadamard(values.reshape(-1, BLOCK) * SIGNS)
    scales = np.sqrt(np.cumsum(rotated * rotated, axis=1)[:, -1:] / np.float32(BLOCK))
    units = rotated * (1 / np.where(scales == 0, 1, scales))
    codes = np.abs(units[..., None] - CODEBOOKS[bits]).argmin(axis=-1) * (scales != 0)
    code_bits = (codes[:, _ORDER[bits], None] >> np.arange(bits)) & 1
    packed = np.packbits(code_bits.reshape(len(codes), -1), axis=1, bitorder="little")
    return np.hstack([scales.astype("<f2").view(np.uint8), packed])


def decode(blocks: Bytes, bits: int) -> Floats:
    scales = blocks[:, :2].copy().view("<f2").astype(np.float32)
    code_bits = np.unpackbits(blocks[:, 2:], axis=1, bitorder="little").reshape(-1, BLOCK, bits)
    codes = (code_bits @ (1 << np.arange(bits)))[:, np.argsort(_ORDER[bits])]
    return (hadamard(scales * CODEBOOKS[bits][codes]) * SIGNS).ravel()
