"""What a labelled matrix returns, and its conversions to NumPy, SciPy and pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._matrix_file import Entries

if TYPE_CHECKING:
    import pandas
    import scipy.sparse


def _sparse(entries: Entries, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    import scipy.sparse

    return scipy.sparse.csr_array((entries.values, (entries.rows, entries.cols)), shape=shape)


class Pairs(list[tuple[str, float]]):
    """Entries of one row or column, as a list of (label, value)."""

    def __init__(self, name: str, labels: list[str], entries: Entries, shape: tuple[int, int]) -> None:
        super().__init__(zip(labels, entries.values.tolist()))
        self._name, self._labels, self._entries, self._shape = name, labels, entries, shape

    def to_pandas(self) -> pandas.Series:
        """Returns the values, indexed by their labels."""
        import pandas

        return pandas.Series(self._entries.values, index=self._labels, name=self._name)

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Returns a sparse array as long as the whole row or column: of shape (1, columns), or (rows, 1)."""
        return _sparse(self._entries, self._shape)


class Triples(list[tuple[str, str, float]]):
    """Entries as a list of (row, column, value)."""

    def __init__(self, rows: list[str], cols: list[str], entries: Entries, shape: tuple[int, int]) -> None:
        super().__init__(zip(rows, cols, entries.values.tolist()))
        self._labels, self._entries, self._shape = {"row": rows, "col": cols}, entries, shape

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a frame with the columns row, col and value."""
        import pandas

        return pandas.DataFrame({**self._labels, "value": self._entries.values})

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Returns a sparse array that has these entries, in the shape of what they were taken from."""
        return _sparse(self._entries, self._shape)


class Submatrix:
    """The cells where some rows and columns cross, in memory. rows and cols are their labels."""

    def __init__(self, rows: Sequence[str], cols: Sequence[str], entries: Entries) -> None:
        self.rows, self.cols, self._entries = list(rows), list(cols), entries
        self.shape, self.nnz = (len(rows), len(cols)), len(entries.values)

    def __repr__(self) -> str:
        return f"<sheaf.matrix.Submatrix: {self.shape[0]} x {self.shape[1]}, {self.nnz} entries>"

    def triples(self) -> Triples:
        """Returns the entries, row by row."""
        entries = self._entries.where(np.lexsort((self._entries.cols, self._entries.rows)))
        rows, cols = [self.rows[i] for i in entries.rows.tolist()], [self.cols[j] for j in entries.cols.tolist()]
        return Triples(rows, cols, entries, self.shape)

    def to_numpy(self) -> NDArray[Any]:
        """Returns all cells, with 0 where there is no entry."""
        cells = np.zeros(self.shape, self._entries.values.dtype)
        cells[self._entries.rows, self._entries.cols] = self._entries.values
        return cells

    def to_scipy(self) -> scipy.sparse.csr_array:
        return _sparse(self._entries, self.shape)

    def to_pandas(self) -> pandas.DataFrame:
        """Returns all cells under their labels. For a large part, triples().to_pandas() is much smaller."""
        import pandas

        return pandas.DataFrame(self.to_numpy(), index=self.rows, columns=self.cols)
