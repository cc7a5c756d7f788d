"""The cells of a dataset's variables, which are read when xarray indexes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from ._library import DEFAULT
from ._variable import Variable

# The library reads boxes. One of this many cells costs about as much as a call, however few of them are wanted.
SMALL_BOX = 1 << 16


@dataclass(eq=False, repr=False)
class LazyArray(BackendArray):
    """A variable's steps along a first axis or, if it is not stacked, its one step."""

    files: Any  # xarray's CachingFileManager, which gives a SharedReader
    name: str
    steps: NDArray[np.int64]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stacked: bool
    block: int = DEFAULT
    padding: Any = None  # for an array whose shape changes, the value of the cells beyond a step's shape

    def __deepcopy__(self, memo: object) -> LazyArray:
        return self  # so that a dataset's copies share its reader

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, indexing.VectorizedIndexer) and all(isinstance(part, np.ndarray) for part in key.tuple):
            return self._read_points(key.tuple)
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read_outer)

    def _read_outer(self, key: tuple[Any, ...]) -> NDArray[Any]:
        """Return the product of an integer, a rising slice or a sorted list on each axis."""
        axes = [
            part if isinstance(part, np.ndarray) else range(length)[part if isinstance(part, slice) else _one(part)]
            for part, length in zip(key, self.shape)
        ]
        steps, *cells = axes if self.stacked else [range(1), *axes]
        variable: Variable = self.files.acquire().reader[self.name]
        result = variable._allocate((len(steps), *map(len, cells)), self.dtype)
        if result.size:
            self._fill(variable, self.steps[steps], cells, result)
        return result.reshape([len(axis) for axis, part in zip(axes, key) if not isinstance(part, (int, np.integer))])

    def _fill(self, variable: Variable, steps: NDArray[np.int64], cells: list[Any], out: NDArray[Any]) -> None:
        """Read the product of ranges and sorted lists. A list takes the box around it, in halves if that is sparse."""
        box = [_around(axis) for axis in cells]
        if all(isinstance(axis, range) or (np.diff(axis) == span.step).all() for axis, span in zip(cells, box)):
            return self._read_box(variable, steps, box, out)
        if math.prod(map(len, box)) > max(SMALL_BOX, 2 * out[0].size):
            axis = max(range(len(box)), key=lambda axis: len(box[axis]) / len(cells[axis]))
            cut = np.searchsorted(cells[axis], box[axis][len(box[axis]) // 2])
            for half, part in zip(np.split(cells[axis], [cut]), np.split(out, [cut], 1 + axis)):
                self._fill(variable, steps, [*cells[:axis], half, *cells[axis + 1 :]], part)
            return None
        wanted = np.ix_(*((np.asarray(axis) - span.start) // span.step for axis, span in zip(cells, box)))
        buffer = np.empty((1, *map(len, box)), self.dtype)
        for row in range(len(steps)):
            self._read_box(variable, steps[row : row + 1], box, buffer)
            out[row] = buffer[0][wanted]
        return None

    def _read_box(self, variable: Variable, steps: NDArray[np.int64], box: Sequence[range], out: NDArray[Any]) -> None:
        code = variable._info().type
        start, stride = tuple(axis.start for axis in box), tuple(axis.step for axis in box)
        for row, step in enumerate(steps.tolist()):
            target = out[row, ...]
            if self.padding is not None:
                target[...] = self.padding
                target = target[tuple(slice(len(range(*axis))) for axis in zip(start, variable.shape(step), stride))]
            if target.size:
                variable._transfer(code, step, self.block, start, stride, target)

    def _read_points(self, key: tuple[NDArray[Any], ...]) -> NDArray[Any]:
        """Return single cells. As a product of lists, a thousand points in a volume would be a billion cells."""
        parts = np.broadcast_arrays(*key)
        points = np.stack([part.ravel() % max(1, length) for part, length in zip(parts, self.shape)])
        result = np.empty(points.shape[1], self.dtype)
        pending = [np.arange(result.size)] if result.size else []
        while pending:
            chosen = pending.pop()
            some = points[:, chosen]
            low, high = some.min(axis=1), some.max(axis=1) + 1
            if math.prod((high - low).tolist()) <= max(SMALL_BOX, 2 * chosen.size):
                box = self._read_outer(tuple(map(slice, low, high)))
                result[chosen] = box[tuple(some - low[:, None])]
            else:
                axis = np.argmax(high - low > 1)
                before = some[axis] < (low[axis] + high[axis]) // 2
                pending += [chosen[~before], chosen[before]]
        return result.reshape(parts[0].shape)


def _one(index: int) -> slice:
    return slice(index, index + 1 or None)


def _around(cells: range | NDArray[Any]) -> range:
    """Return the sparsest range that holds some sorted cells."""
    if isinstance(cells, range):
        return cells
    return range(cells[0], cells[-1] + 1, max(1, np.gcd.reduce(cells - cells[0])))
