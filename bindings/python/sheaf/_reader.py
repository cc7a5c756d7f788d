"""Opening an output: alone, with other ranks, or while it is written."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int, c_int64
from typing import Any

from numpy.typing import NDArray

from ._attributes import attributes_at
from ._calls import call, number, numbers, text, wait
from ._communicator import Comm, opening
from ._convert import Axes, Path, c_list, integer, integers
from ._errors import Error, FinishedError, NoStepError, NotFoundError, UsageError
from ._handle import Handle, ReaderHandle, closer
from ._index import positions
from ._library import DEFAULT, OutputInfo
from ._names import Names
from ._query import Matches, run, scope_of
from ._variable import Variable, plural, step_number

_LISTED = 20  # variables in a repr


class Output:
    """What a Reader and a Follower have in common."""

    _handle: Handle | ReaderHandle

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
        try:
            return attributes_at(self._handle.id, DEFAULT)
        except NoStepError:
            return Names()

    def attributes_at(self, step: int) -> dict[str, Any]:
        """Return the attributes as they were in a step, which counts from the output's end if negative."""
        return attributes_at(self._handle.id, step_number(self._handle, integer(step, "step")))

    def __getitem__(self, name: str) -> Variable:
        variable = Variable(self._handle, name)
        variable._info()  # so that a wrong name fails here
        return variable

    def __contains__(self, name: str) -> bool:
        self._info()  # an output that cannot be reopened must not pass for one without the name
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

    def query(
        self,
        condition: str,
        step: int | slice | None = None,
        start: Axes | None = None,
        count: Axes | None = None,
        *,
        show: str | Sequence[str] = (),
        limit: int | None = None,
    ) -> Matches:
        """Return the cells that meet a condition such as "T > 300 && position[0] <= 2", as "sheaf query" finds them.

        step is one step or a slice, by default all. count cells from start make a box to search. The matches
        have the values of the condition's variables, and of those in show. It stops after limit matches.
        """
        steps = positions(slice(None) if step is None else step, self.steps)
        return run(self._handle.id, condition, scope_of(steps, show, start, count, limit))

    def close(self) -> None:
        """Release the files. Arrays that were read stay valid."""
        self._handle.close()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()

    def _summary(self) -> str:
        """Return a line about the output, and one for each of its first variables."""
        info = self._info()
        counts = [plural(info.steps, "step"), plural(info.variables, "variable"), plural(info.attributes, "attribute")]
        if self.failure or not info.finished:
            counts.append(f"ended early ({self.failure})" if self.failure else "unfinished")
        names = [text("variable_name", self._handle.id, i) for i in range(min(info.variables, _LISTED))]
        width = max(map(len, names), default=0)
        lines = [f"{name:{width}}  {self[name]._summary()}" for name in names]
        if info.variables > _LISTED:
            lines.append(f"and {info.variables - _LISTED} more")
        return "\n  ".join([", ".join(counts), *lines])

    def __repr__(self) -> str:
        try:
            summary = self._summary() if self._handle.open else "closed"
        except Error as error:
            summary = str(error)
        return f"<sheaf.{type(self).__name__} {self._handle.path!r}: {summary}>"


class Reader(Output):
    """An output as it was when opened: finished, live or crashed. Threads may read it at once.

    With comm, an mpi4py communicator, all its ranks open it and get the same steps. With together,
    or with rank and size, the ranks of a job that has no communicator do so.

    It can be pickled, and a forked child can use it: see reopen.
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
                opened = Handle(path, "open_reader_on", options=options, drop=closer(), collective=collective)
        elif together or (rank, size, job) != (None, None, None):
            opened = Handle(path, "open_together", options=options, drop=closer())
        else:
            opened = Handle(path, "open_reader", options=None, drop=closer())
        self._handle = ReaderHandle(opened.path, opened.bookmark, opened)
        self._rank, self._size = opened.place()

    def reopen(self) -> Reader:
        """Return another reader of the same steps, even if this one is closed. Unpickling does the same.

        Its first use opens the output, and raises NotFoundError if those steps have been rewound or replaced.
        """
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_handle": copy.copy(self._handle)}

    def __dask_tokenize__(self) -> object:
        return "sheaf.Reader", self._handle.bookmark, self._rank, self._size

    @property
    def rank(self) -> int:
        """This process's place among those that opened the output together. A copy keeps it."""
        return self._rank

    @property
    def size(self) -> int:
        """The number of those, which is 1 for a reader alone."""
        return self._size

    def share(self, shape: Axes) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the start and count of this rank's part of an array. The parts tile it."""
        whole, size = integers(shape, "shape"), c_int()
        call("place", self._handle.id, None, byref(size))
        if size.value != self._size:
            raise UsageError(
                f"{self._handle.path}: a copy of a reader has no share: ask the one that was opened together"
            )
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
        self._handle = Handle(path, "follow", options=None, drop=closer())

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
