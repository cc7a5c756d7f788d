"""Opening an output: alone, with other ranks, or while it is written."""

from __future__ import annotations

from collections.abc import Iterator
from ctypes import byref, c_int, c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import call, number, numbers, text, wait
from ._communicator import Comm, opening
from ._convert import DTYPES, Axes, Path, c_list, c_text, integer, integers
from ._errors import FinishedError, NoStepError, NotFoundError, UsageError
from ._handle import Handle
from ._library import DEFAULT, STRING, STRING_ARRAY, OutputInfo, library
from ._names import Names
from ._variable import Variable, step_number


def _drop(handle: int) -> None:
    library().sheaf_close(handle)


class Output:
    """What a Reader and a Follower have in common."""

    _handle: Handle

    def _info(self) -> OutputInfo:
        info = OutputInfo()
        try:
            call("inquire_output", self._handle.id, byref(info))
        except NoStepError:
            pass  # a follower that has seen nothing lists nothing
        return info

    @property
    def steps(self) -> int:
        """The number of steps."""
        return number("steps", self._handle.id)

    @property
    def finished(self) -> bool:
        """Whether the output has its footer. A live or crashed one has not."""
        return bool(self._info().finished)

    @property
    def failure(self) -> str | None:
        """Why the output's job ended early, if it is known to have."""
        try:
            return text("failure", self._handle.id) or None
        except NoStepError:
            return None

    def missing_ranks(self, step: int) -> tuple[int, ...]:
        """Return the ranks without which a step was committed, as on_loss="continue" allows."""
        return numbers("missing_ranks", self._handle.id, step_number(self._handle, step))

    @property
    def variables(self) -> dict[str, Variable]:
        """The variables, by name. As a key, "T" also finds "/T" if that is its only other spelling."""
        names = (text("variable_name", self._handle.id, i) for i in range(self._info().variables))
        return Names({name: Variable(self._handle, name) for name in names})

    @property
    def attributes(self) -> dict[str, Any]:
        """The last value of each attribute, by full name: a string, a list of strings, a number or an array."""
        return self._attributes(DEFAULT, self._info().attributes)

    def attributes_at(self, step: int) -> dict[str, Any]:
        """Return the attributes as they were in a step, which counts from the output's end if negative."""
        step = step_number(self._handle, integer(step, "step"))
        return self._attributes(step, number("count_attributes_at", self._handle.id, step))

    def _attributes(self, step: int, count: int) -> Names[Any]:
        names = (text("attribute_name_at", self._handle.id, step, i) for i in range(count))
        return Names({name: self._attribute(c_text(name), step) for name in names})

    def _attribute(self, key: bytes, step: int) -> Any:
        handle, code, count, is_list = self._handle.id, c_int(), c_int64(), c_int()
        call("inquire_attribute_at", handle, key, step, byref(code), byref(count), byref(is_list))
        values: list[str] | NDArray[Any]
        if code.value in (STRING, STRING_ARRAY):
            values = [text("read_attribute_string_at", handle, key, step, i) for i in range(count.value)]
        else:
            values = np.empty(count.value, DTYPES[code.value])
            call("read_attribute_at", handle, key, step, code, values.ctypes, count)
        return values if is_list else values[0]

    def __getitem__(self, name: str) -> Variable:
        variable = Variable(self._handle, name)
        variable._info()  # so that a wrong name fails here
        return variable

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except (NotFoundError, NoStepError):
            return False
        return True

    def read(
        self,
        name: str,
        step: int | None = None,
        start: Axes | None = None,
        count: Axes | None = None,
        *,
        stride: Axes | None = None,
        block: int | None = None,
        out: NDArray[Any] | None = None,
    ) -> Any:
        """Return an array, or for a scalar a NumPy number or a str.

        step defaults to the first that holds the variable, and counts from the output's end if
        negative. count cells are taken from start, stride apart: by default all up to the end.
        With block, they are taken within that block. out receives them, and is returned. It may
        be any view, such as a[1:-1, 1:-1] of an array with ghost cells.
        """
        return Variable(self._handle, name)._read(step, start, count, stride, block, out)

    def close(self) -> None:
        """Release the files. Arrays that were read stay valid."""
        self._handle.end("close")

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sheaf.{type(self).__name__} {self._handle.path!r}>"


class Reader(Output):
    """An output as it was when opened: finished, live or crashed. Threads may read it at once.

    With comm, an mpi4py communicator, all its ranks open it and get the same steps. With together,
    or with rank and size, the ranks of a job that has no communicator do so.
    """

    def __init__(
        self,
        path: Path,
        *,
        comm: Comm | None = None,
        together: bool = False,
        rank: int | None = None,
        size: int | None = None,
        job: str | None = None,
        join_timeout: float | None = None,
    ) -> None:
        options = {"rank": rank, "size": size, "job": job, "join_timeout": join_timeout}
        if comm is not None:
            with opening(comm) as collective:
                self._handle = Handle(path, "open_reader_on", options=options, drop=_drop, collective=collective)
        elif together or (rank, size, job) != (None, None, None):
            self._handle = Handle(path, "open_together", options=options, drop=_drop)
        else:
            self._handle = Handle(path, "open_reader", options=None, drop=_drop)

    @property
    def rank(self) -> int:
        """This process's place among those that opened the output together."""
        return self._handle.place()[0]

    @property
    def size(self) -> int:
        """The number of those, which is 1 for a reader alone."""
        return self._handle.place()[1]

    def share(self, shape: Axes) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the start and count of this rank's part of an array. The parts tile it."""
        whole = integers(shape, "shape")
        start, count = (c_int64 * len(whole))(), (c_int64 * len(whole))()
        call("share", self._handle.id, len(whole), c_list(whole), start, count)
        return tuple(start), tuple(count)

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __enter__(self) -> Reader:
        return self


class Follower(Output):
    """An iterator over the numbers of an output's steps as they are committed, and a reader of those.

    The output need not exist yet. Iteration stops when every rank has closed it, and raises
    WritersGoneError if the job ends otherwise, or NoStepError after timeout seconds without a step.
    It may be resumed after any of these.
    """

    def __init__(self, path: Path, *, timeout: float | None = None) -> None:
        if timeout is not None and not timeout >= 0:
            raise UsageError(f"timeout takes seconds from 0, or None, not {timeout!r}")
        self._seconds = -1.0 if timeout is None else float(timeout)
        self._taken = c_int64(-1)  # a step that Ctrl-C has kept from being delivered stays here
        self._handle = Handle(path, "follow", options=None, drop=_drop)

    def __iter__(self) -> Follower:
        return self

    def __next__(self) -> int:
        handle = self._handle.id
        try:
            if self._taken.value < 0:
                wait(handle, "next_step", handle, self._seconds, byref(self._taken))
        except FinishedError:
            raise StopIteration from None
        step, self._taken.value = self._taken.value, -1
        return step

    def __enter__(self) -> Follower:
        return self
