"""The life of a handle: its options, opening, and closing even if its owner forgets."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from ctypes import byref, c_int, c_int64
from typing import Any, Callable

from ._calls import call, number, text, wait
from ._communicator import Collective
from ._convert import Path, c_path, c_text
from ._errors import FORKED, Error, ForkedError, MissingFileError, NotFoundError, UsageError
from ._library import library_for, process

_DURATIONS = ("lease", "join_timeout")


def _option(name: str, value: Any) -> bytes:
    if name == "export":
        return c_path(value)
    if name in _DURATIONS:
        try:
            return f"{float(value):.9f}s".encode()
        except (TypeError, ValueError):
            raise UsageError(f"{name} takes a number of seconds, not {value!r}") from None
    return c_text(str(value), name)


@contextlib.contextmanager
def option_set(options: Mapping[str, Any]) -> Iterator[int]:
    """Yield the library's handle to those options that are not None, for a call that takes a path."""
    settings = number("options")
    try:
        for name, value in options.items():
            if value is not None:
                call("set_option", settings, name.encode(), _option(name, value))
        yield settings
    except NotFoundError as error:
        raise MissingFileError(*error.args) from None
    finally:
        library_for("close").sheaf_close(settings)


def closer() -> Callable[[int], object]:
    """Return what closes a handle that is opened now. In a later child it does nothing, since its library is dead."""
    return library_for("close").sheaf_close


class Handle:
    """Owns one of the library's writers, readers or followers."""

    def __init__(
        self,
        path: Path,
        function: str,
        *args: Any,
        options: Mapping[str, Any] | None,
        drop: Callable[[int], object],
        collective: Collective | None = None,
    ) -> None:
        """Open path by a function that takes a communicator if there is one, path, args, and any options."""
        encoded, result = c_path(path), c_int64()
        self.path = os.fsdecode(encoded)
        try:
            with option_set(options or {}) as settings:
                if options is not None:
                    args = (*args, settings)
                if collective:
                    collective.call(settings, function, encoded, *args, byref(result))
                else:
                    wait(settings, function, encoded, *args, byref(result))
        except BaseException:
            if result.value:  # it opened just as Ctrl-C came
                drop(result.value)
            raise
        self._id, self._forks = result.value, process.forks
        self._drop = weakref.finalize(self, drop, self._id)
        self.ending: tuple[type[Error], str] = (UsageError, "it is closed")

    @property
    def open(self) -> bool:
        return self._drop.alive

    @property
    def id(self) -> int:
        if not self.open:
            kind, why = self.ending
            raise kind(f"{self.path}: {why}")
        if self._forks != process.forks:
            raise ForkedError(f"{self.path}: {FORKED}")
        return self._id

    def end(self, function: str, *args: Any) -> None:
        """Call a function after which the handle is gone, unless it is gone already."""
        if self.open:
            try:
                wait(self.id, function, self._id, *args)
            finally:
                self._drop()  # which does nothing, unless Ctrl-C came before the call

    def place(self) -> tuple[int, int]:
        rank, size = c_int(), c_int()
        call("place", self.id, byref(rank), byref(size))
        return rank.value, size.value

    def __reduce__(self) -> Any:
        raise UsageError(f"{self.path}: a Writer or a Follower cannot be copied or pickled: pass its path")

    @property
    def bookmark(self) -> str:
        """What names the output and the steps that a reader or a follower has now."""
        return text("bookmark", self.id)

    def close(self) -> None:
        """Close a reader or a follower, unless it is the parent's."""
        if self._forks == process.forks:
            self.end("close")
        self._drop()


class ReaderHandle:
    """A reader's handle, which each process that uses it opens for itself, by a bookmark.

    That waits for the first use. An error in unpickling would kill a pool's worker, and its task would never end.
    """

    def __init__(self, path: str, bookmark: str, opened: Handle | None = None) -> None:
        self.path, self.bookmark, self.open = path, bookmark, True
        # Both are by process.forks, because a child can use neither the handle nor the lock of its parent.
        self._opened = {process.forks: opened} if opened else {}
        self._locks: dict[int, threading.Lock] = {}

    @property
    def id(self) -> int:
        handle = self._opened.get(process.forks)
        if handle is None:
            with self._locks.setdefault(process.forks, threading.Lock()):
                handle = self._opened.get(process.forks) or self._reopen()
        return handle.id

    def _reopen(self) -> Handle:
        if not self.open:
            raise UsageError(f"{self.path}: it is closed")
        try:
            handle = Handle(c_text(self.bookmark), "reopen", options=None, drop=closer())
        except MissingFileError as error:
            raise MissingFileError(f"cannot open the same output again: {error}") from None
        handle.path = self.path
        self._opened[process.forks] = handle
        return handle

    def close(self) -> None:
        with self._locks.setdefault(process.forks, threading.Lock()):
            self.open = False
        if handle := self._opened.get(process.forks):
            handle.close()

    def __reduce__(self) -> Any:
        return ReaderHandle, (self.path, self.bookmark)
