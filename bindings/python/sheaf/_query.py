"""Finds the cells that meet a condition."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_int64
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import call, text, wait
from ._convert import DTYPES, Axes, c_list, c_text, integer, integers
from ._errors import CancelledError, OutOfRangeError, UsageError
from ._handle import closer
from ._library import MatchesInfo, QueryScope
from ._names import Names


@dataclass(frozen=True, eq=False)
class Matches:
    """The cells that meet a condition, by step and then in row-major order. Each array has a row for each.

    matches["T"] is matches.values["T"], and len(matches) is their number.
    """

    step: NDArray[np.int64]
    block: NDArray[np.int64] | None
    """The block that index lies in, if the arrays are local."""
    index: NDArray[np.int64]
    """It has a column for each axis, so array[tuple(index.T)] picks the cells of one step."""
    values: dict[str, NDArray[Any]]
    """By the name of a variable or a component, such as "position[0]"."""

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.values[name]

    def __contains__(self, name: str) -> bool:
        return name in self.values

    __iter__ = None  # Python would otherwise iterate by asking for the keys 0, 1 and so on

    def __repr__(self) -> str:
        return f"<sheaf.Matches: {len(self)} of {', '.join(self.values)}>"


def scope_of(
    steps: range, show: str | Sequence[str], start: Axes | None, count: Axes | None, limit: int | None
) -> QueryScope:
    if not steps:
        raise OutOfRangeError("the query's steps are none of the output's")
    if len(steps) > 1 and steps.step != 1:
        raise UsageError("a query takes consecutive steps, in rising order")
    names = [c_text(name) for name in ([show] if isinstance(show, str) else show)]
    scope = QueryScope(first_step=steps[0], steps=len(steps), shown_count=len(names))
    scope.shown = (c_char_p * len(names))(*names)
    if count is not None:
        cells = integers(count, "count")
        scope.axes, scope.count = len(cells), c_list(cells)
        scope.start = c_list((0,) * len(cells) if start is None else integers(start, "start", len(cells)))
    elif start is not None:
        raise UsageError("a query's start needs a count")
    if limit is not None:
        if integer(limit, "limit") < 1:
            raise UsageError(f"limit takes a number from 1, or None, not {limit}")
        scope.limit = limit
    return scope


def run(reader: int, condition: str, scope: QueryScope) -> Matches:
    found = c_int64()
    try:
        while not found.value:
            # Ctrl-C is for the main thread's call, but cancels those of all threads.
            with contextlib.suppress(CancelledError):
                wait(reader, "query", reader, c_text(condition, "the condition"), byref(scope), byref(found))
        return _fetch(found.value)
    finally:
        closer()(found.value)


def _fetch(found: int) -> Matches:
    info, code = MatchesInfo(), c_int()
    call("inquire_matches", found, byref(info))
    step, index = np.empty(info.count, np.int64), np.empty((info.count, info.axes), np.int64)
    block = np.empty_like(step) if info.local else None
    call("match_places", found, step.ctypes, None if block is None else block.ctypes, index.ctypes, info.count)
    values = {}
    for column in range(info.columns):
        name = text("match_column", found, column, byref(code))
        values[name] = np.empty(info.count, DTYPES[code.value])
        call("match_values", found, column, code, values[name].ctypes, info.count)
    return Matches(step, block, index, Names(values))
