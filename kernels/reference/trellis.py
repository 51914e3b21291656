"""TBQ3_TCQ's trellis: 512 states, of which state s can follow 8 * (s % 64) and the seven above it."""

import numpy as np
from numpy.typing import NDArray

from kernels.reference.tables import Floats

States = NDArray[np.intp]


def level_indices(multiplier: int) -> States:
    return np.arange(512) * multiplier >> 5 & 15


def viterbi(vectors: Floats, codebook: Floats) -> States:
    """For each vector, the path of least squared error. Ties go to the lowest state."""
    count, length = vectors.shape
    costs = np.zeros((count, 512), np.float32)
    choices = np.empty((length, count, 64), np.uint8)
    for step in range(length):
        groups = costs.reshape(count, 64, 8)
        choices[step] = groups.argmin(axis=2)
        least = np.take_along_axis(groups, choices[step][..., None], axis=2)[..., 0]
        costs = np.tile(least, 8) + (vectors[:, step, None] - codebook) ** 2
    states = np.empty((count, length), np.intp)
    states[:, -1] = costs.argmin(axis=1)
    for step in range(length - 1, 0, -1):
        group = states[:, step] % 64
        states[:, step - 1] = 8 * group + choices[step, np.arange(count), group]
    return states
