"""Gives a forked child a library that works.

A fork copies only the calling thread, so a Go runtime that was running is dead in the child, and
libsheaf refuses every call there. The child loads a copy of the library's file, which the dynamic
linker takes for another library. Its runtime starts afresh, and shares nothing with the dead one:
the library binds its own symbols, and bindings/c/start.c takes the dead runtime's hooks away.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import tempfile

from ._errors import ForkedError

_MFD_CLOEXEC = 1
_PIECE_BYTES = 1 << 20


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


def _identity(descriptor: int) -> tuple[int, ...] | None:
    """Return what tells an open file from any other, and from itself after a change. It is None if that is closed."""
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class Copier:
    """Copies the file of a loaded library. All the children of one process share one copy's pages.

    A program that closes all descriptors, as a daemon does, may put other files in their places.
    So each descriptor is checked before it is used.
    """

    def __init__(self, loaded: ctypes.CDLL) -> None:
        place = _Place()
        loaded.dladdr(loaded.sheaf_close, ctypes.byref(place))
        self._path = os.path.realpath(os.fsdecode(place.file))
        # The file stays open, because an upgrade may give its name to another version.
        self._source = -1
        with contextlib.suppress(OSError):
            self._source = os.open(self._path, os.O_RDONLY)
        self._version = _identity(self._source)
        self._spare: tuple[int, object] | None = None  # a copy that this process has not loaded, and its identity
        self._loads = 0

    def _open_source(self) -> int:
        if self._version is None or _identity(self._source) != self._version:
            descriptor = os.open(self._path, os.O_RDONLY)
            if _identity(descriptor) != self._version:
                os.close(descriptor)
                raise OSError("the file has changed since it was loaded")
            self._source = descriptor
        return self._source

    def _provide(self) -> int:
        spare = self._spare
        if spare is None or _identity(spare[0]) != spare[1]:
            source = self._open_source()
            with open(_nameless_file(), "wb") as copy:
                # Related processes share the source's position, so it is not used.
                while piece := os.pread(source, _PIECE_BYTES, copy.tell()):
                    copy.write(piece)
                copy.flush()
                self._spare = spare = os.dup(copy.fileno()), _identity(copy.fileno())
        return spare[0]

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
