"""NumPy's basic indexing, as boxes with strides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import OutOfRangeError, UsageError


@dataclass
class Selection:
    start: tuple[int, ...]
    count: tuple[int, ...]
    stride: tuple[int, ...]
    # The index that drops and reverses the axes of what was read.
    finish: tuple[int | slice, ...]


def expand(key: Any, axes: int) -> list[Any]:
    """Return an index with its ellipsis spelt out: an integer or a slice for each axis, and any None."""
    parts = list(key) if isinstance(key, tuple) else [key]
    for part in parts:
        whole = isinstance(part, (int, np.integer)) and not isinstance(part, bool)
        if not (whole or part is None or part is ... or isinstance(part, slice)):
            raise UsageError(f"an index takes integers, slices, ... and None, not {type(part).__name__}")
    if parts.count(...) > 1:
        raise UsageError("an index has at most one ...")
    spare = axes - (len(parts) - parts.count(None) - parts.count(...))
    if spare < 0:
        raise OutOfRangeError(f"too many indices: there are {axes} axes, of which the first is the steps")
    at = parts.index(...) if ... in parts else len(parts)
    parts[at : at + 1] = [slice(None)] * spare
    return parts


def positions(part: int | slice, length: int) -> range:
    """Return what an integer or a slice takes of an axis."""
    try:
        taken = range(length)[part]
    except IndexError:
        raise OutOfRangeError(f"index {part} is outside an axis of length {length}") from None
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None
    return taken if isinstance(taken, range) else range(taken, taken + 1)


def restore_axes(stack: NDArray[Any], parts: Sequence[Any]) -> Any:
    """Finish an index on a stack of steps: drop that axis if an integer chose the step, and add one for each None."""
    if not isinstance(next(part for part in parts if part is not None), slice):
        stack = stack[0, ...]
    return stack[tuple(part and slice(None) for part in parts if part is None or isinstance(part, slice))]


def select(parts: Sequence[int | slice], shape: tuple[int, ...]) -> Selection:
    taken = [positions(part, length) for part, length in zip(parts, shape)]
    return Selection(
        start=tuple(min(cells[0], cells[-1]) if cells else 0 for cells in taken),
        count=tuple(len(cells) for cells in taken),
        stride=tuple(abs(cells.step) if len(cells) > 1 else 1 for cells in taken),
        finish=tuple(
            slice(None, None, -1 if cells.step < 0 else 1) if isinstance(part, slice) else 0
            for part, cells in zip(parts, taken)
        ),
    )
