"""Gives a forked child a library that works.

A fork copies only the calling thread, so a Go runtime that was running is dead in the child, and
libsheaf refuses every call there. The child loads a copy of the library's file, which the dynamic
linker takes for another library. Its runtime starts afresh, and shares nothing with the dead one.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import tempfile

from ._errors import ForkedError

_MFD_CLOEXEC = 1


class _Place(ctypes.Structure):
    """The Dl_info of dladdr."""

    _fields_ = [("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3)]


def _nameless_file() -> int:
    """Return a file in memory, or a temporary one where the system has no such thing."""
    create = getattr(ctypes.CDLL(None), "memfd_create", None)  # many builds of Python lack os.memfd_create
    descriptor = int(create(b"libsheaf", _MFD_CLOEXEC)) if create else -1
    if descriptor >= 0:
        return descriptor
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Copier:
    """Copies the file of a loaded library. All the children of one process share one copy's pages."""

    def __init__(self, loaded: ctypes.CDLL) -> None:
        place = _Place()
        loaded.dladdr(loaded.sheaf_close, ctypes.byref(place))
        self._path = os.path.realpath(os.fsdecode(place.file))
        self._spare: tuple[int, os.stat_result] | None = None  # a copy that this process has not loaded
        self._loads = 0

    def _has_spare(self) -> bool:
        """A program that closes all descriptors, as a daemon does, may have put another file in its place."""
        try:
            return self._spare is not None and os.path.samestat(os.fstat(self._spare[0]), self._spare[1])
        except OSError:
            return False

    def _provide(self) -> int:
        if self._spare is None or not self._has_spare():
            with open(self._path, "rb") as original, open(_nameless_file(), "wb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                self._spare = os.dup(copy.fileno()), os.fstat(copy.fileno())
        return self._spare[0]

    def prepare(self) -> None:
        """Make the copy before a fork. If that fails, a child that needs it tries again, and reports why."""
        with contextlib.suppress(OSError):
            self._provide()

    def load(self) -> ctypes.CDLL:
        """Load the copy, in a child."""
        self._loads += 1
        try:
            descriptor, self._spare = self._provide(), None
            try:
                # The linker also goes by names, so this one must differ from any that an ancestor has used.
                return ctypes.CDLL(f"/proc/self/fd/{'./' * self._loads}{descriptor}")
            finally:
                os.close(descriptor)
        except OSError as error:
            raise ForkedError(
                f"a forked process reads with its own copy of {self._path}, which cannot be loaded ({error}). "
                'With multiprocessing, use the start method "spawn"'
            ) from None
