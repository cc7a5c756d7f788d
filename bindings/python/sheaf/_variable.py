"""A variable of an open output: what is known of it, and its values."""

from __future__ import annotations

import contextlib
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int, c_int64
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._array import Array, ArrayLike, NoShape, Shape
from ._attributes import attributes_of
from ._calls import call, number, numbers, text, wait
from ._convert import DTYPES, SLAB_BYTES, Axes, c_list, c_text, element, enclosing_shape, integer, integers
from ._errors import CancelledError, Error, OutOfRangeError, UsageError
from ._handle import Handle, ReaderHandle
from ._index import expand, positions, restore_axes, select
from ._library import DEFAULT, STRING, BlockInfo, VariableInfo

_KINDS: tuple[Literal["scalar", "global", "local"], ...] = ("scalar", "global", "local")
_QUICK_CELLS = 1 << 16  # a read that spans fewer is over before Ctrl-C could matter
_ANY_MEMORY_HOLDS = 1 << 20  # bytes


def step_number(handle: Handle | ReaderHandle, step: int | None) -> int:
    if step is None:
        return DEFAULT
    step, steps = integer(step, "step"), number("steps", handle.id)
    if not -steps <= step < steps:
        raise OutOfRangeError(f"{handle.path}: there is no step {step}: there are {steps}")
    return step % steps


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Block:
    """What one put wrote. min and max leave NaN out, and are None where there is no order or no value."""

    rank: int
    start: tuple[int, ...]
    count: tuple[int, ...]
    min: Any
    max: Any


class Variable(ArrayLike):
    """A variable of a Reader or a Follower.

    It is indexed as a NumPy array whose first axis is the output's steps: v[3, 2:5, ::2].
    A slice of steps takes those among them that hold the variable. A constant has values in every step.

    numpy.asarray and dask.array.from_array take it as an array with one row for each of its steps.
    It can be pickled, as a Reader can.
    """

    def __init__(self, handle: Handle | ReaderHandle, name: str) -> None:
        self._handle, self._name, self._key = handle, name, c_text(name)

    def _info(self) -> VariableInfo:
        info = VariableInfo()  # not kept, since a follower's changes with each step
        call("inquire_variable", self._handle.id, self._key, byref(info))
        return info

    def _flag(self, function: str) -> bool:
        flag = c_int()
        call(function, self._handle.id, self._key, byref(flag))
        return bool(flag.value)

    @property
    def name(self) -> str:
        """The full name, with any groups."""
        return self._name

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its cells, which for a string is object."""
        return DTYPES.get(self._info().type, np.dtype(object))

    @property
    def kind(self) -> Literal["scalar", "global", "local"]:
        """A string is a scalar, and a joined array is global."""
        return _KINDS[int(self._info().kind)]

    @property
    def column_major(self) -> bool:
        """Whether the writer's axes, as in Fortran, were the reverse of those seen here."""
        return bool(self._info().column_major)

    @property
    def steps(self) -> tuple[int, ...]:
        """The numbers of the steps that hold it."""
        return numbers("variable_steps", self._handle.id, self._key)

    @property
    def constant(self) -> bool:
        """Whether it describes the whole run, as a mesh does.

        That is so if only the first of several steps holds it, unless its attribute "constant" says otherwise.
        """
        return self._flag("is_constant")

    @property
    def attrs(self) -> dict[str, Any]:
        """The last values of its attributes, without its own name: "T/units" is T's "units"."""
        return attributes_of(self._handle.id, self._key)

    @property
    def min(self) -> Any:
        """The least value in any step, leaving NaN out, or None. It comes from the index."""
        info = self._info()
        return element(info.type, info.min) if info.has_range else None

    @property
    def max(self) -> Any:
        """The greatest value, likewise."""
        info = self._info()
        return element(info.type, info.max) if info.has_range else None

    @property
    def fill(self) -> Any:
        """What cells that nobody wrote read as. It is None for a string."""
        info = self._info()
        return element(info.type, info.fill) if info.type in DTYPES else None

    @property
    def ndim(self) -> int:
        """The number of axes, including that of the steps."""
        return 1 + int(self._info().axes)

    @property
    def shape(self) -> Shape | NoShape:
        """The number of its steps and then its lengths, as a tuple. shape(step) gives the lengths in one step.

        If those differ between steps, it can only be called. A local array has only blocks.
        """
        info = self._info()

        def in_step(step: int | None) -> tuple[int, ...]:
            return self._shape(self._info(), step_number(self._handle, step))

        if _KINDS[info.kind] == "local":
            return NoShape(f"{self.name} is a local array: read it by block", in_step)
        if self._flag("shape_changes"):
            return NoShape(f"{self.name} changes its shape between steps: take one at a time", in_step)
        return Shape((info.steps, *self._shape(info, DEFAULT)), in_step)

    @property
    def array(self) -> Array:
        """A view whose first index is a position among its steps, and not a step's number. Making it reads nothing."""
        return Array(self)

    def copy(self) -> Array:
        """Return the view that array does. dask calls this, and then indexes the result by position."""
        return self.array

    @property
    def chunks(self) -> tuple[int, ...]:
        """One step of the largest block. An older dask asks for this without a copy, and indexes by position."""
        array, steps = self.array, self.steps
        if steps[-1] >= len(steps):
            raise UsageError(f"{self.name} is not in every step, so its rows are not its steps: pass its .array")
        return array.chunks

    def _shape(self, info: VariableInfo, step: int) -> tuple[int, ...]:
        shape = (c_int64 * info.axes)()
        call("shape", self._handle.id, self._key, step, info.axes, shape)
        return tuple(shape)

    def blocks(self, step: int | None = None) -> list[Block]:
        """Return a step's blocks, by rank and then in the order written."""
        code, step = self._info().type, step_number(self._handle, step)
        return [self._block(code, step, i) for i in range(number("count_blocks", self._handle.id, self._key, step))]

    def _block(self, code: int, step: int, index: int) -> Block:
        info = BlockInfo()
        call("inquire_block", self._handle.id, self._key, step, index, byref(info))
        least, greatest = (element(code, value) if info.has_range else None for value in (info.min, info.max))
        return Block(info.rank, tuple(info.start[: info.axes]), tuple(info.count[: info.axes]), least, greatest)

    def _read(
        self,
        step: int | None,
        start: Axes | None,
        count: Axes | None,
        stride: Axes | None,
        block: int | None,
        out: NDArray[Any] | None,
    ) -> Any:
        info, step = self._info(), step_number(self._handle, step)
        index = DEFAULT if block is None else integers([block], "block")[0]
        if block is None and _KINDS[info.kind] != "local":
            shape = self._shape(info, step)
        else:
            shape = self._block(info.type, step, max(index, 0)).count

        axes, dtype = len(shape), DTYPES.get(info.type, np.dtype(object))
        first = (0,) * axes if start is None else integers(start, f"{self.name}: start", axes)
        gaps = (1,) * axes if stride is None else integers(stride, f"{self.name}: stride", axes)
        if 0 in gaps:
            raise UsageError(f"{self.name}: a stride cannot be 0")
        room = tuple(len(range(*axis)) for axis in zip(first, shape, gaps))
        cells = room if count is None else integers(count, f"{self.name}: count", axes)
        # Before any memory is taken for a count that makes no sense.
        if any(n > most or at > length for n, most, at, length in zip(cells, room, first, shape)):
            raise OutOfRangeError(f"{self.name}: {cells} cells from {first}, {gaps} apart, do not fit in {shape}")
        if out is not None and not (
            isinstance(out, np.ndarray) and out.flags.writeable and (out.shape, out.dtype) == (cells, dtype)
        ):
            given = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
            raise UsageError(f"{self.name}: out must be a writeable {dtype} array of shape {cells}, and is {given}")

        result = self._allocate(cells, dtype) if out is None else out
        self._transfer(info.type, step, index, first, gaps, result)
        return result[()] if out is None and not axes else result

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return an empty array, unless filling it would get the process killed."""
        size = math.prod(shape) * dtype.itemsize
        if size > _ANY_MEMORY_HOLDS and size > (limit := number("memory_limit")):
            raise MemoryError(
                f"{self.name}: the selection is {size} bytes, and this process may use {limit}: read it by boxes"
            )
        return np.empty(shape, dtype)

    def _transfer(
        self, code: int, step: int, block: int, start: tuple[int, ...], stride: tuple[int, ...], to: NDArray[Any]
    ) -> None:
        handle = self._handle.id
        if code == STRING:
            to[()] = text("read_string", handle, self._key, step, block)
            return
        memory = enclosing_shape(to)
        if memory is None:
            return self._rearrange(code, step, block, start, stride, to)
        box = [c_list(part or None) for part in (start, to.shape, stride)]
        function = "read" if memory == to.shape else "read_inside"
        extent: Sequence[object] = [to.size] if memory == to.shape else [c_list(memory), c_list((0,) * to.ndim)]
        args = (handle, self._key, step, block, to.ndim, *box, code, to.ctypes, *extent)
        while True:
            # Ctrl-C is for the main thread's read, but cancels those of all threads.
            with contextlib.suppress(CancelledError):
                if to.size * math.prod(stride) < _QUICK_CELLS:
                    return call(function, *args)
                return wait(handle, function, *args)

    def _rearrange(
        self, code: int, step: int, block: int, start: tuple[int, ...], stride: tuple[int, ...], to: NDArray[Any]
    ) -> None:
        """Fill an array that the library cannot, by halves until they are small enough to copy."""
        if to.nbytes <= SLAB_BYTES:
            slab = np.empty(to.shape, to.dtype)
            self._transfer(code, step, block, start, stride, slab)
            to[...] = slab
            return
        axis = next(axis for axis, length in enumerate(to.shape) if length > 1)
        half = to.shape[axis] // 2
        middle = (*start[:axis], start[axis] + half * stride[axis], *start[axis + 1 :])
        for corner, part in zip((start, middle), np.split(to, [half], axis)):
            self._rearrange(code, step, block, corner, stride, part)

    def _stack(self, steps: Sequence[int], parts: Sequence[int | slice]) -> NDArray[Any]:
        """Return the same index of each of some steps, along a new first axis."""
        info = self._info()
        if _KINDS[info.kind] == "local":
            raise UsageError(f"{self.name} is a local array: read it by block")
        chosen = [select(parts, self._shape(info, step)) for step in steps or [DEFAULT]]
        if any(selection.count != chosen[0].count for selection in chosen):
            raise UsageError(f"{self.name} changes its shape between these steps: take one at a time")
        result = self._allocate((len(steps), *chosen[0].count), DTYPES.get(info.type, np.dtype(object)))
        for row, (step, selection) in enumerate(zip(steps, chosen)):
            self._transfer(info.type, step, DEFAULT, selection.start, selection.stride, result[row, ...])
        return result[(slice(None), *chosen[0].finish)]

    def _steps_among(self, chosen: range) -> list[int]:
        """Return the steps that a slice reads. For a constant they are the writes that hold in the chosen steps."""
        steps = self.steps
        if self.constant:
            return list(dict.fromkeys(steps[max(bisect_right(steps, step) - 1, 0)] for step in chosen))
        held = set(steps)
        return [step for step in chosen if step in held]

    def __getitem__(self, key: Any) -> Any:
        parts = expand(key, self.ndim)
        when, *where = (part for part in parts if part is not None)
        if isinstance(when, slice):
            steps = self._steps_among(positions(when, number("steps", self._handle.id)))
        else:
            steps = [step_number(self._handle, when)]
        return restore_axes(self._stack(steps, where), parts)

    def __len__(self) -> int:
        """Return the number of steps that hold it."""
        return int(self._info().steps)

    def __iter__(self) -> Iterator[Any]:
        """Yield its value in each step that holds it."""
        return (self[step] for step in self.steps)

    def __reversed__(self) -> Iterator[Any]:
        return (self[step] for step in reversed(self.steps))

    def __reduce__(self) -> Any:
        handle = self._handle
        if isinstance(handle, Handle):  # a follower's, whose steps so far are taken
            handle = ReaderHandle(handle.path, handle.bookmark)
        return Variable, (handle, self._name)

    def __dask_tokenize__(self) -> object:
        return "sheaf.Variable", self._handle.bookmark, self._name

    def _summary(self) -> str:
        """Return a text such as "float64 (40, 40) in 5 steps [K]"."""
        info, shape, units = self._info(), self.shape, self.attrs.get("units")
        words = ["string" if info.type == STRING else str(self.dtype)]
        if isinstance(shape, Shape):
            words.append(str(shape[1:] or "scalar"))
        else:
            words.append("local array" if self.kind == "local" else f"{shape()}, changing,")
        steps = number("steps", self._handle.id)
        share = "" if info.steps == steps else f"{info.steps} of "
        words.append("constant" if self.constant else f"in {share}{plural(steps, 'step')}")
        if isinstance(units, str):
            words.append(f"[{units}]")
        return " ".join(words)

    def __repr__(self) -> str:
        try:
            return f"<sheaf.Variable {self.name!r}: {self._summary()}>"
        except Error as error:
            return f"<sheaf.Variable {self.name!r}: {error}>"
