"""What lets NumPy and dask take a variable for an array."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Callable, NoReturn, Optional

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import UsageError
from ._index import expand, positions, restore_axes

if TYPE_CHECKING:
    from ._variable import Variable

InStep = Callable[[Optional[int]], tuple[int, ...]]


class Shape(tuple[int, ...]):
    """The shape of all of a variable, steps first. Call it for the shape in one step."""

    _in_step: InStep

    def __new__(cls, lengths: tuple[int, ...], in_step: InStep) -> Shape:
        shape = super().__new__(cls, lengths)
        shape._in_step = in_step
        return shape

    def __call__(self, step: int | None = None) -> tuple[int, ...]:
        """Return the shape in a step, by default the first that holds the variable."""
        return self._in_step(step)

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)


class NoShape:
    """Stands in for the Shape of a variable whose steps do not stack. It can only be called."""

    def __init__(self, why: str, in_step: InStep) -> None:
        self._why, self._in_step = why, in_step

    def __call__(self, step: int | None = None) -> tuple[int, ...]:
        return self._in_step(step)

    def __iter__(self) -> Iterator[int]:
        raise UsageError(self._why)

    def __getitem__(self, axis: object) -> NoReturn:
        raise UsageError(self._why)

    def __len__(self) -> int:
        raise UsageError(self._why)

    def __repr__(self) -> str:
        return f"<no shape: {self._why}>"


class ArrayLike:
    """Is read whole when NumPy needs its values."""

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise UsageError(f"{self!r} is in a file, and cannot be an array without a copy")
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, ArrayLike) for target in options.get("out", ())) or method == "at":
            return NotImplemented

        def values(operand: Any) -> Any:
            return np.asarray(operand) if isinstance(operand, ArrayLike) else operand

        return getattr(ufunc, method)(*map(values, inputs), **{name: values(value) for name, value in options.items()})


class Array(ArrayLike):
    """A variable with one row for each step that holds it, indexed by position as numpy.asarray(variable) is."""

    def __init__(self, variable: Variable) -> None:
        self._variable, self._steps = variable, variable.steps
        self.shape, self.ndim, self.dtype = tuple(variable.shape), variable.ndim, variable.dtype

    @property
    def chunks(self) -> tuple[int, ...]:
        """One step of the largest block, of which dask makes its chunks multiples."""
        counts = [block.count for block in self._variable.blocks()]
        return (1, *(max(length, 1) for length in max(counts, key=np.prod, default=self.shape[1:])))

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, key: Any) -> Any:
        parts = expand(key, self.ndim)
        rows, *where = (part for part in parts if part is not None)
        steps = [self._steps[row] for row in positions(rows, len(self))]
        return restore_axes(self._variable._stack(steps, where), parts)

    def __dask_tokenize__(self) -> object:
        return "sheaf.Array", self._variable.__dask_tokenize__()

    def __repr__(self) -> str:
        return f"<sheaf.Array {self._variable.name!r}: {self.dtype} {self.shape}>"
