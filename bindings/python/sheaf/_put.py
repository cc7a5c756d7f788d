"""The arguments of a put. Most steps repeat the last one's, so they are checked once and remembered."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._convert import SLAB_BYTES, c_text, integers, type_code
from ._errors import UsageError
from ._library import JOINED, NOW

# By the number of axes, of which NumPy allows 64. Packing refuses what is not so many integers.
_LISTS = [struct.Struct(f"{axes}q") for axes in range(65)]
PACK = [each.pack for each in _LISTS]


class Put(NamedTuple):
    """What sheaf_put takes besides the writer and the data, with lists as packed bytes."""

    key: bytes
    code: int | None  # None for a string
    axes: int
    shape: bytes | None
    start: bytes | None
    cells: bytes
    flags: int

    def of_rows(self, first: int, rows: NDArray[Any]) -> Put:
        """Return the put of some of the array's rows."""
        start = self.start
        if start:
            row, *rest = _LISTS[self.axes].unpack(start)
            start = PACK[self.axes](row + first, *rest)
        return self._replace(start=start, cells=PACK[self.axes](*rows.shape))


@functools.lru_cache(maxsize=4096)
def checked(
    name: str, dtype: np.dtype[Any], count: tuple[int, ...], shape: bytes | None, start: bytes | None, joined: bool
) -> Put:
    key, axes = c_text(name), len(count)
    if shape is None and start is not None:
        raise UsageError(f"{name}: a start needs the shape of the global array")
    if joined and (shape is not None or axes == 0):
        raise UsageError(f"{name}: a joined array has at least one axis, and no shape")
    if shape is not None:
        start = start or bytes(len(shape))
        whole, corner = _LISTS[axes].unpack(shape), _LISTS[axes].unpack(start)
        if axes and min(whole + corner) < 0:
            check_lists(name, axes, whole, corner)
        # The library would see this only at the last slab, with the others added.
        if any(first + cells > length for first, cells, length in zip(corner, count, whole)):
            raise UsageError(f"{name}: a block of {count} from {corner} does not fit in {whole}")
    code = None if axes == 0 and dtype.kind == "U" else type_code(name, dtype)
    return Put(key, code, axes, shape, start, PACK[axes](*count), NOW | (JOINED if joined else 0))


def check_lists(name: str, axes: int, shape: Any, start: Any) -> None:
    """Raise what is wrong with a name, a shape or a start."""
    c_text(name)
    for what, values in ("shape", shape), ("start", start):
        if values is not None:
            integers(values, f"{name}: {what}", axes)


def slabs(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield an array that must be rearranged by runs of rows, so that the copy of a waiting step stays small.

    SHEAF_COLUMN_MAJOR would spare a Fortran-ordered array even that, but every reader would
    then see it transposed, and ranks whose arrays differ in order could make no step.
    """
    if array.nbytes <= SLAB_BYTES:
        yield 0, array
        return
    rows = max(1, SLAB_BYTES * len(array) // array.nbytes)
    for row in range(0, len(array), rows):
        yield row, array[row : row + rows]
