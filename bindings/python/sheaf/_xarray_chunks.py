"""The chunks that xarray gives dask by default."""

from __future__ import annotations

import math
from collections.abc import Sequence

# Dask spends as long on a task as on reading about a megabyte, which matters only if there are many tasks.
MANY_CHUNKS = 1000
SMALL_BYTES = 8 << 20
LARGE_BYTES = 128 << 20  # dask's own default
MOST_CHUNKS = 1 << 20


def preferred_chunks(shape: Sequence[int], cuts: Sequence[Sequence[int]], cell_bytes: int) -> list[tuple[int, ...]]:
    """Return the lengths of the chunks along each axis, given the positions at which the storage is cut.

    Many small chunks are merged, the last axis first, so that the blocks of a step are joined
    before steps are. Large chunks are split, the first axis first, so that each part is contiguous.
    """
    if 0 in shape:
        return [(length,) for length in shape]
    edges = [sorted({0, *inner, length}) for length, inner in zip(shape, cuts)]

    def count() -> int:
        return math.prod(len(axis) - 1 for axis in edges)

    def largest() -> int:
        return cell_bytes * math.prod(max(_lengths(axis)) for axis in edges)

    if count() > MANY_CHUNKS:
        for axis in reversed(range(len(shape))):
            merged = max(1, SMALL_BYTES * count() // (cell_bytes * math.prod(shape)))
            edges[axis] = [*edges[axis][:-1:merged], shape[axis]]
    for axis, coarse in enumerate(edges):
        parts = min(math.ceil(largest() / LARGE_BYTES), MOST_CHUNKS // count())
        if parts > 1:
            longest = math.ceil(max(_lengths(coarse)) / parts)
            edges[axis] = [at for low, high in zip(coarse, coarse[1:]) for at in range(low, high, longest)]
            edges[axis].append(shape[axis])
    return [_lengths(axis) for axis in edges]


def _lengths(edges: list[int]) -> tuple[int, ...]:
    return tuple(high - low for low, high in zip(edges, edges[1:]))
