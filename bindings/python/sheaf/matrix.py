"""Read a labelled matrix. Each call reads only the blocks that it crosses.

with sheaf.matrix.open("counts.h5") as m:
    m.col("ghost")  # [("hamlet", 7), ("macbeth", 2)]
    m.submatrix(cols=sheaf.matrix.Prefix("w")).to_pandas()
"""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Union, overload

import numpy as np

from ._errors import UsageError
from ._matrix_file import Entries, Ids, Labels, MatrixFile
from ._matrix_results import Pairs, Submatrix, Triples

__all__ = ["Labels", "Matrix", "Pairs", "Prefix", "Submatrix", "Triples", "open"]


@dataclass(frozen=True)
class Prefix:
    """Selects the labels that begin with a text."""

    text: str


Selector = Union[None, str, Iterable[str], Prefix, slice]


def open(path: str | os.PathLike[str]) -> Matrix:
    """Opens a file that "sheaf matrix build" has written. It reads the labels, and no entry."""
    return Matrix(MatrixFile(path), transposed=False)


class Matrix:
    """An open matrix, or its transpose. Threads and forked workers may share it, and it can be pickled."""

    def __init__(self, file: MatrixFile, transposed: bool) -> None:
        self._file, self._transposed = file, transposed

    @property
    def rows(self) -> Labels:
        return self._file.labels[self._transposed]

    @property
    def cols(self) -> Labels:
        return self._file.labels[not self._transposed]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.cols)

    @property
    def nnz(self) -> int:
        """The number of entries, none of which is zero."""
        return self._file.nnz

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._file.dtype

    @property
    def T(self) -> Matrix:
        """The transpose, which shares the open file."""
        return Matrix(self._file, not self._transposed)

    def __repr__(self) -> str:
        return f"<sheaf.matrix.Matrix {self._file.path!r}: {len(self.rows)} x {len(self.cols)}, {self.nnz} entries>"

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Matrix:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _scan(self, rows: Ids | None, cols: Ids | None) -> Iterator[Entries]:
        if self._transposed:
            return map(Entries.transposed, self._file.scan((cols, rows)))
        return self._file.scan((rows, cols))

    def _read(self, rows: Ids | None, cols: Ids | None) -> Entries:
        return self._file.joined(list(self._scan(rows, cols)))

    def _line(self, label: str, axis: int, top: int | None) -> Pairs:
        """Returns all of a row (axis 0) or a column (axis 1), or its greatest entries."""
        view = self.T if axis else self
        entries = view._read(np.array([view.rows.id(label)]), None)
        if top is not None:
            entries = view._greatest(entries, top)
        labels, entries = view.cols.take(entries.cols), entries._replace(rows=np.zeros_like(entries.rows))
        if axis:
            return Pairs(label, labels, entries.transposed(), (len(self.rows), 1))
        return Pairs(label, labels, entries, (1, len(self.cols)))

    def row(self, label: str) -> Pairs:
        """Returns a row's entries as (column, value), in the order of the columns."""
        return self._line(label, 0, None)

    def col(self, label: str) -> Pairs:
        """Returns a column's entries as (row, value), in the order of the rows."""
        return self._line(label, 1, None)

    def cell(self, row: str, col: str) -> float:
        """Returns a value, which is 0 where there is no entry."""
        values = self._read(np.array([self.rows.id(row)]), np.array([self.cols.id(col)])).values
        value: float = values.sum(dtype=self.dtype).item()
        return value

    def submatrix(self, rows: Selector = None, cols: Selector = None) -> Submatrix:
        """Returns the cells where the selected rows and columns cross.

        A selector is None for all, a label, labels in the order wanted, a Prefix, or a slice such as
        slice("a", "f"), which includes both ends and need not name labels that exist.
        """
        down, across = _select(self.rows, rows), _select(self.cols, cols)
        entries = self._read(*(None if ids is None else np.unique(ids) for ids in (down, across)))
        entries = _place(_place(entries, down).transposed(), across).transposed()
        return Submatrix(
            self.rows if down is None else self.rows.take(down),
            self.cols if across is None else self.cols.take(across),
            entries,
        )

    @overload
    def top(self, k: int) -> Triples: ...
    @overload
    def top(self, k: int, *, row: str) -> Pairs: ...
    @overload
    def top(self, k: int, *, col: str) -> Pairs: ...
    def top(self, k: int, *, row: str | None = None, col: str | None = None) -> Pairs | Triples:
        """Returns the k greatest entries of the matrix, a row or a column. Ties go by label, and NaN comes last."""
        if operator.index(k) < 0:
            raise UsageError(f"k cannot be {k}")
        if row is not None and col is not None:
            raise UsageError("top takes a row or a col, not both")
        if row is not None:
            return self._line(row, 0, k)
        if col is not None:
            return self._line(col, 1, k)
        best = self._file.joined([])
        for entries in self._scan(None, None):
            best = self._greatest(self._file.joined([best, entries]), k)
        return Triples(self.rows.take(best.rows), self.cols.take(best.cols), best, self.shape)

    def _greatest(self, entries: Entries, k: int) -> Entries:
        # Negation would overflow for the least integer. NumPy sorts NaN last.
        falling = -entries.values if self.dtype.kind == "f" else ~entries.values
        if 0 < k < len(falling):
            keep = ~(falling > np.partition(falling, k - 1)[k - 1])
            entries, falling = entries.where(keep), falling[keep]
        return entries.where(
            np.lexsort((_ranks(self.cols, entries.cols), _ranks(self.rows, entries.rows), falling))[:k]
        )


def _ranks(labels: Labels, ids: Ids) -> Ids:
    """Returns a number for each id, which rises with its label."""
    distinct, inverse = np.unique(ids, return_inverse=True)
    ranks: Ids = np.argsort(np.argsort(np.array(labels.take(distinct), object)))[inverse]
    return ranks


def _select(labels: Labels, selector: Selector) -> Ids | None:
    if selector is None:
        return None
    if isinstance(selector, Prefix):
        ids = [at for at, label in enumerate(labels) if label.startswith(selector.text)]
    elif isinstance(selector, slice):
        first, last = selector.start, selector.stop
        if selector.step is not None or not all(end is None or isinstance(end, str) for end in (first, last)):
            raise UsageError(f"a slice goes from one label to another, unlike {selector}")
        ids = [at for at, label in enumerate(labels) if (first or "") <= label and (last is None or label <= last)]
    else:
        ids = [labels.id(label) for label in ([selector] if isinstance(selector, str) else selector)]
    return np.array(ids, np.int64)


def _place(entries: Entries, asked: Ids | None) -> Entries:
    """Renumbers the rows by their positions among those asked for, and repeats one that was asked for twice."""
    if asked is None:
        return entries
    order = np.argsort(asked)
    first = np.searchsorted(asked[order], entries.rows)
    copies = np.searchsorted(asked[order], entries.rows, "right") - first
    source = np.repeat(np.arange(len(first)), copies)
    nth_copy = np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
    return entries.where(source)._replace(rows=order[first[source] + nth_copy])
