"""The five cache types in NumPy, written from their definitions: the oracle for every backend.

`encode` takes rows of values and gives rows of bytes; `decode` does the reverse.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kernels.reference import tables
from kernels.reference.tables import Floats
from kernels.reference.trellis import level_indices, viterbi

Bytes = NDArray[np.uint8]
Codes = NDArray[np.intp]


def hadamard(rows: Floats) -> Floats:
    """Unnormalised. Butterflies with strides 1, 2, 4 and so on, which fixes the rounding."""
    result, stride = rows, 1
    while stride < rows.shape[-1]:
        pairs = result.reshape(-1, 2, stride)
        result, stride = np.stack([pairs[:, 0] + pairs[:, 1], pairs[:, 0] - pairs[:, 1]], axis=1), 2 * stride
    return result.reshape(rows.shape)


def _pack(codes: Codes, bits: int) -> Bytes:
    return np.packbits(
        (codes[..., None] >> np.arange(bits) & 1).reshape(len(codes), -1), axis=1, bitorder="little"
    )


def _unpack(data: Bytes, bits: int) -> Codes:
    return np.unpackbits(data, axis=1, bitorder="little").reshape(len(data), -1, bits) @ (
        1 << np.arange(bits)
    )


def _to_half(values: Floats) -> Bytes:
    return values.astype("<f2").view(np.uint8)


def _from_half(blocks: Bytes) -> Floats:
    return blocks[:, :2].copy().view("<f2").astype(np.float32)


def _norms(blocks: Floats) -> Floats:
    return np.linalg.norm(blocks.astype(np.float64), axis=1, keepdims=True).astype(np.float32)


class Codec(Protocol):
    id: int
    values: int  # in a block
    size: int  # of a block, in bytes

    def encode_blocks(self, blocks: Floats) -> Bytes: ...
    def decode_blocks(self, blocks: Bytes) -> Floats: ...

    def encode(self, rows: Floats) -> Bytes:
        return self.encode_blocks(rows.reshape(-1, self.values)).reshape(*rows.shape[:-1], -1)

    def decode(self, rows: Bytes) -> Floats:
        return self.decode_blocks(rows.reshape(-1, self.size)).reshape(*rows.shape[:-1], -1)


class Tbq(Codec):
    values = 32
    signs = tables.read("tbq-signs")
    factor = np.float32(32**-0.5)

    def __init__(self, id: int, bits: int) -> None:
        self.id, self.bits, self.size = id, bits, 2 + 4 * bits
        self.codebook = tables.read(f"tbq{bits}-codebook")
        # Where each code is stored. TBQ4_0 pairs code j with code j+16 in one byte.
        self.order = np.arange(32).reshape(2, -1).T.ravel() if bits == 4 else np.arange(32)

    def encode_blocks(self, blocks: Floats) -> Bytes:
        rotated = hadamard(blocks * self.signs) * self.factor
        scales = np.sqrt(np.cumsum(rotated * rotated, axis=1)[:, -1:] / np.float32(32))
        units = rotated * (1 / np.where(scales == 0, 1, scales))
        codes = np.abs(units[..., None] - self.codebook).argmin(axis=-1) * (scales != 0)
        return np.hstack([_to_half(scales), _pack(codes[:, self.order], self.bits)])

    def decode_blocks(self, blocks: Bytes) -> Floats:
        codes = _unpack(blocks[:, 2:], self.bits)[:, np.argsort(self.order)]
        return hadamard(_from_half(blocks) * self.codebook[codes]) * self.factor * self.signs


class Tcq(Codec):
    id, values, size = 48, 128, 52
    before, after = tables.read("tcq-signs").reshape(2, 128)
    factor = np.float32(128**-0.5)
    codebook = tables.read("tcq-levels")[level_indices(int(tables.read("tcq-multiplier")[0]))]

    def encode_blocks(self, blocks: Floats) -> Bytes:
        norms = _norms(blocks)
        is_zero = norms <= 1e-10
        rotated = hadamard(blocks / np.where(is_zero, 1, norms) * self.before) * self.factor * self.after
        states = viterbi(rotated, self.codebook)
        symbols = np.hstack(
            [states[:, :1] & 7, states[:, :1] >> 3 & 7, states >> 6, np.zeros_like(states[:, :3])]
        )
        encoded = np.hstack([_to_half(norms / _norms(self.codebook[states])), _pack(symbols, 3)])
        return encoded * ~is_zero

    def decode_blocks(self, blocks: Bytes) -> Floats:
        symbols = _unpack(np.pad(blocks[:, 2:], ((0, 0), (0, 1))), 3)
        states = symbols[:, :128] + 8 * symbols[:, 1:129] + 64 * symbols[:, 2:130]
        return hadamard(_from_half(blocks) * self.codebook[states] * self.after) * self.factor * self.before


class Qjl(Codec):
    id, values, size = 46, 128, 34
    projection = tables.read("qjl-projection").reshape(128, 256)

    def sketch(self, rows: Floats) -> Floats:
        return (rows.astype(np.float64) @ self.projection).astype(np.float32)

    def encode_blocks(self, blocks: Floats) -> Bytes:
        bits = _norms(blocks).view(np.uint32)
        bfloat = (bits + 0x7FFF + (bits >> 16 & 1) >> 16).astype("<u2")
        return np.hstack([_pack((self.sketch(blocks) > 0).astype(np.intp), 1), bfloat.view(np.uint8)])

    def decode_blocks(self, blocks: Bytes) -> Floats:
        norms = (blocks[:, 32:].copy().view("<u2").astype(np.uint32) << 16).view(np.float32)
        signs = 2.0 * _unpack(blocks[:, :32], 1) - 1
        return (np.sqrt(np.pi / 2) / 256 * norms * signs @ self.projection.T).astype(np.float32)


class Polar(Codec):
    id, values, size = 47, 128, 82
    centroids, boundaries, signs = (
        tables.read(f"polar-{name}") for name in ("centroids", "boundaries", "signs")
    )

    def __init__(self, *, residual: bool = False) -> None:
        self.residual = residual

    def encode_blocks(self, blocks: Floats) -> Bytes:
        norms = _norms(blocks)
        rotated = hadamard(blocks * (1 / np.where(norms > 1e-10, norms, np.float32(np.inf))))
        codes = np.searchsorted(self.boundaries, rotated)
        residual = np.zeros((len(blocks), 16), np.uint8)
        residual[:, 0] = np.cumsum((rotated - self.centroids[codes]) * self.signs, axis=1)[:, -1] >= 0
        return np.hstack([_to_half(norms), _pack(codes, 4), residual])

    def decode_blocks(self, blocks: Bytes) -> Floats:
        levels = self.centroids[_unpack(blocks[:, 2:66], 4)]
        if self.residual:
            levels += np.where(blocks[:, 66:67] & 1, 0.5, -0.5) / np.sqrt(128) * self.signs
        return hadamard(levels) * _from_half(blocks) / 128


CODECS: dict[str, Codec] = {
    "tbq3_0": Tbq(44, bits=3),
    "tbq4_0": Tbq(45, bits=4),
    "qjl1_256": Qjl(),
    "q4_polar": Polar(),
    "tbq3_tcq": Tcq(),
}
