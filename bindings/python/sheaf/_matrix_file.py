"""The stored form of a labelled matrix: its labels, its tree of partitions, and their leaves."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Optional, overload

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, MissingKeyError, UsageError
from ._hdf5 import LayoutFile, text

Ids = NDArray[np.int64]
# Chosen has, for the rows and for the columns, rising ids without repeats, or None for all.
Chosen = tuple[Optional[Ids], Optional[Ids]]

# Chosen lines that are at most this far apart are read together.
GAP = 16
# The most partitions that a fetch opens only to check that none has been lost.
MOST_CHECKED = 256


class Entries(NamedTuple):
    rows: Ids
    cols: Ids
    values: NDArray[Any]

    def where(self, keep: NDArray[Any]) -> Entries:
        return Entries(self.rows[keep], self.cols[keep], self.values[keep])

    def transposed(self) -> Entries:
        return Entries(self.cols, self.rows, self.values)


class Labels(Sequence[str]):
    """The labels of the rows or of the columns, in stored order."""

    def __init__(self, file: MatrixFile, noun: str, data: bytes, offsets: Ids) -> None:
        self._file, self._noun, self._data, self._offsets = file, noun, data, offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return self.take(np.arange(*at.indices(len(self))))
        at = range(len(self))[at]
        return self._data[self._offsets[at] : self._offsets[at + 1]].decode(errors="surrogateescape")

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __repr__(self) -> str:
        return f"<{len(self)} {self._noun} labels: {', '.join(map(repr, self[:3]))}{', ...' * (len(self) > 3)}>"

    def take(self, ids: Ids) -> list[str]:
        """Returns the labels that have these positions."""
        spans = zip(self._offsets[ids].tolist(), self._offsets[ids + 1].tolist())
        return [self._data[start:end].decode(errors="surrogateescape") for start, end in spans]

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        ids = {label: at for at, label in enumerate(self)}
        if len(ids) < len(self):
            raise self._file._damaged(f"a {self._noun} label is there twice")
        return ids

    def id(self, label: str) -> int:
        """Returns a label's position, or raises NotFoundError, which is a KeyError."""
        if not isinstance(label, str):
            raise UsageError(f"a {self._noun} label is a str, not {label!r}")
        # Labels are sorted by default, and then need no dictionary.
        at = bisect.bisect_left(self, label)
        if at < len(self) and self[at] == label:
            return at
        if label not in self._ids:
            raise MissingKeyError(f"{self._file.path} has no {self._noun} {label!r}")
        return self._ids[label]

    def __contains__(self, label: object) -> bool:
        return label in self._ids


def _runs(ids: Ids | None, length: int) -> list[tuple[int, int]]:
    """Returns the first and the end of spans that cover the ids."""
    if ids is None:
        return [(0, length)]
    if len(ids) == 1:
        return [(int(ids[0]), int(ids[0]) + 1)]
    return [(int(run[0]), int(run[-1]) + 1) for run in np.split(ids, np.flatnonzero(np.diff(ids) > GAP) + 1)]


class DenseLeaf:
    def __init__(self, file: MatrixFile, array: Any, shape: tuple[int, int]) -> None:
        file.check(array, file.dtype, shape)
        self.array, self.shape = array, shape

    def read(self, chosen: Chosen) -> Iterator[Entries]:
        """Yields the chosen entries, and maybe some between them. Ids count from the leaf's origin."""
        across = chosen[1]
        left, right = (0, self.shape[1]) if across is None else (int(across[0]), int(across[-1]) + 1)
        for top, bottom in _runs(chosen[0], self.shape[0]):
            cells = self.array[top:bottom, left:right]
            rows, cols = np.nonzero(cells)
            yield Entries(rows + top, cols + left, cells[rows, cols])


class SparseIndex:
    """A sparse leaf in one direction. Its lines are rows or columns."""

    def __init__(self, file: MatrixFile, group: Any, lines: int, width: int) -> None:
        self.file, self.name, self.lines, self.width = file, group.name, lines, width
        self.values, self.minors = group["values"], group["indices_1"]
        self.compressed = "pointers_to_1" in group
        self.majors = group["pointers_to_1" if self.compressed else "indices_0"]
        self.size = self.values.size
        file.check(self.values, file.dtype, (self.size,))
        file.check(self.minors, None, (self.size,))
        file.check(self.majors, None, (lines + 1 if self.compressed else self.size,))

    @functools.cached_property
    def _coordinates(self) -> NDArray[Any]:
        """Each entry's line. A leaf is stored in this format only if it has few entries."""
        majors: NDArray[Any] = self.majors[:]
        if len(majors) and (majors[0] < 0 or majors[-1] >= self.lines or (majors[1:] < majors[:-1]).any()):
            raise self._disorder()
        return majors

    def _disorder(self) -> Error:
        return self.file._damaged(f"the entries of {self.name} are out of order, or outside it")

    def read(self, first: int, end: int) -> Entries | None:
        """Returns the entries of some lines, with the lines as their rows."""
        if self.compressed:
            pointers = self.majors[first : end + 1].astype(np.int64)
        else:
            pointers = np.searchsorted(self._coordinates, np.arange(first, end + 1))
        start, stop, counts = int(pointers[0]), int(pointers[-1]), pointers[1:] - pointers[:-1]
        if start < 0 or stop > self.size or counts.min() < 0:
            raise self._disorder()
        if start == stop:
            return None
        lines, minors = np.arange(first, end).repeat(counts), self.minors[start:stop].astype(np.int64)
        falls = (minors[1:] <= minors[:-1]) & (lines[1:] == lines[:-1])
        if minors.min() < 0 or minors.max() >= self.width or falls.any():
            raise self._disorder()
        return Entries(lines, minors, self.values[start:stop])


class SparseLeaf:
    NAMES = "by_row", "by_col"

    def __init__(self, file: MatrixFile, group: Any, shape: tuple[int, int]) -> None:
        self.file, self.group, self.shape = file, group, shape
        self.stored = [name in group for name in self.NAMES]
        self.indexes: dict[int, SparseIndex] = {}

    def read(self, chosen: Chosen) -> Iterator[Entries]:
        """Is DenseLeaf.read, in the stored direction that reads least."""
        down, across = (1 if ids is None else len(ids) / length for ids, length in zip(chosen, self.shape))
        axis = int(across < down)
        if not self.stored[axis]:
            axis = 1 - axis
        if axis not in self.indexes:
            group = self.group[self.NAMES[axis]]
            self.indexes[axis] = SparseIndex(self.file, group, self.shape[axis], self.shape[1 - axis])
        for first, end in _runs(chosen[axis], self.shape[axis]):
            entries = self.indexes[axis].read(first, end)
            if entries is not None:
                yield entries.transposed() if axis else entries


class Partition:
    """The whole matrix, or a block of it. What it holds is looked up when first needed."""

    def __init__(self, file: MatrixFile, path: str, origin: tuple[int, int], shape: tuple[int, int]) -> None:
        self.file, self.path, self.origin, self.shape = file, path, origin, shape
        self.level = path.count("/")

    @functools.cached_property
    def content(self) -> DenseLeaf | SparseLeaf | dict[tuple[int, int], Partition]:
        group = self.file._file[self.path or "/"]
        names = list(group)
        places = sorted((int(m[1]), int(m[2])) for m in map(re.compile(r"partition(\d+)_(\d+)").fullmatch, names) if m)
        representation = "representation" + self.path.rpartition("/partition")[2]
        if self.level > 0 and (representation in names) == bool(places):
            raise self.file._damaged(f"{self.path} must have either a representation or partitions")
        if places or self.level == 0:
            return {place: self._child(*place) for place in places}
        stored = group[representation]
        return (DenseLeaf if hasattr(stored, "dtype") else SparseLeaf)(self.file, stored, self.shape)

    def _child(self, i: int, j: int) -> Partition:
        height, width = self.file.block_shapes[self.level]
        path, top, left = f"{self.path}/partition{i}_{j}", i * height, j * width
        shape = min(height, self.shape[0] - top), min(width, self.shape[1] - left)
        if min(shape) < 1:
            raise self.file._damaged(f"{path} lies outside its parent")
        return Partition(self.file, path, (self.origin[0] + top, self.origin[1] + left), shape)

    @functools.cached_property
    def nnz(self) -> int:
        return int(self.file._file[self.path or "/"].attrs["nnz"])

    def _split(self, ids: Ids | None, axis: int) -> dict[int, Ids | None]:
        """Returns the ids in each row or column of blocks that has any, counted from its origin."""
        size = self.file.block_shapes[self.level][axis]
        if ids is None:
            return dict.fromkeys(range(-(-self.shape[axis] // size)))
        parts = [ids] if len(ids) == 1 else np.split(ids, np.flatnonzero(np.diff(ids // size)) + 1)
        return {int(part[0]) // size: part % size for part in parts}

    def read(self, chosen: Chosen) -> Iterator[Entries]:
        """Yields the chosen entries, leaf by leaf. Those of one row or column come in order."""
        content = self.content
        if not isinstance(content, dict):
            for entries in content.read(chosen):
                for axis, ids in enumerate(chosen):
                    if ids is not None:
                        found = entries[axis] == ids[0] if len(ids) == 1 else np.isin(entries[axis], ids)
                        entries = entries.where(found)
                yield Entries(entries.rows + self.origin[0], entries.cols + self.origin[1], entries.values)
            return
        rows, cols = self._split(chosen[0], 0), self._split(chosen[1], 1)
        crossed = [(place, child) for place, child in content.items() if place[0] in rows and place[1] in cols]
        # An empty block is left out of the file, so only the counts tell it from one that was lost.
        has_gaps = len(crossed) < len(rows) * len(cols)
        if has_gaps and len(content) - len(crossed) <= MOST_CHECKED:
            found = sum(child.nnz for child in content.values())
            if found != self.nnz:
                raise self.file._damaged(f"{self.path or 'it'} has {found} entries, and claims {self.nnz}")
        for (i, j), child in crossed:
            yield from child.read((rows[i], cols[j]))


class MatrixFile(LayoutFile):
    def _load(self) -> None:
        attributes = self._file.attrs
        if text(attributes.get("format")) != "labelled-matrix":
            raise Error(f"{self.path} is not a labelled matrix")
        if attributes["format_version"] != 1:
            raise Error(f"{self.path} has format version {attributes['format_version']}, and this release reads 1")
        self.dtype: np.dtype[Any] = np.dtype(str(text(attributes["dtype"])))
        self.block_shapes: list[list[int]] = attributes["block_shapes"].tolist()
        height, width = attributes["shape"].tolist()
        if np.min(self.block_shapes) < 1:
            raise self._damaged("its block_shapes are impossible")
        self.root = Partition(self, "", (0, 0), (height, width))
        self.nnz = self.root.nnz
        self.labels = self._labels("row", "row", height), self._labels("col", "column", width)

    def _labels(self, prefix: str, noun: str, count: int) -> Labels:
        offsets, data = self._file[prefix + "_offsets"], self._file[prefix + "_labels"]
        self.check(offsets, None, (count + 1,))
        offsets = offsets[:].astype(np.int64)
        if offsets[0] != 0 or (offsets[1:] <= offsets[:-1]).any():
            raise self._damaged(f"the offsets of its {noun} labels do not rise")
        self.check(data, np.dtype("u1"), (int(offsets[-1]),))
        return Labels(self, noun, data[:].tobytes(), offsets)

    def check(self, array: Any, dtype: np.dtype[Any] | None, shape: tuple[int, ...]) -> None:
        """Raises unless an array has the shape and the type, in either byte order. None means any integer."""
        typed = array.dtype.kind in "iu" if dtype is None else array.dtype.newbyteorder("=") == dtype
        if not typed or array.shape != shape:
            raise self._damaged(f"{array.name} has {array.dtype} in the shape {array.shape}")

    def scan(self, chosen: Chosen) -> Iterator[Entries]:
        """Yields the chosen entries in parts."""
        with self._reading():
            if all(ids is None or len(ids) for ids in chosen):
                yield from self.root.read(chosen)

    def joined(self, parts: list[Entries]) -> Entries:
        """Returns the parts as one, without the zeros that another program may have stored."""
        none = Entries(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, self.dtype))
        entries = Entries(*map(np.concatenate, zip(none, *parts)))
        return entries if entries.values.all() else entries.where(entries.values != 0)
