"""Attention in double precision, on keys and values that are decoded or were never quantized.

Queries are [sequence, position, head, size], and caches [sequence, token, KV head, size].
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def _for_each_head(cache: Array, heads: int) -> Array:
    return np.repeat(cache.astype(np.float64), heads // cache.shape[2], axis=2)


def scores(queries: Array, keys: Array) -> Array:
    """[sequence, position, head, token]"""
    return np.einsum("nphd,nthd->npht", queries, _for_each_head(keys, queries.shape[2]), optimize=True)


def causal_mask(positions: int, tokens: int, first_position: int) -> Array:
    return np.where(np.arange(tokens) <= first_position + np.arange(positions)[:, None], 0.0, -np.inf)


def attention(queries: Array, keys: Array, values: Array, scale: float, mask: Array | None = None) -> Array:
    """`mask` is [position, token]. A row that sees no token gives zeros."""
    logits = scale * scores(queries, keys) + (0 if mask is None else mask[:, None])
    top = logits.max(axis=-1, keepdims=True)
    weights = np.exp(logits - np.where(np.isfinite(top), top, 0))
    weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1)
    return np.einsum("npht,nthd->nphd", weights, _for_each_head(values, queries.shape[2]), optimize=True)
