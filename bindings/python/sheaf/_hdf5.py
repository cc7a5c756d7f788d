"""What the readers of the HDF5 layouts share. They use h5py, and never load Sheaf's library."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, TypeVar

from ._errors import DamagedError, Error, MissingFileError, UsageError

try:
    import h5py as h5py
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("reading HDF5 layouts needs h5py: install sheaf[tables]", name="h5py") from missing

Self = TypeVar("Self", bound="LayoutFile")


def text(value: object) -> object:
    """Returns a string of fixed length, which h5py gives as bytes, as str. Other values stay as they are."""
    return value.decode() if isinstance(value, bytes) else value


def open_file(path: str) -> h5py.File:
    """Opens an HDF5 file for reading."""
    try:
        return h5py.File(path, "r")
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, "No such file", path) from None
    except OSError as error:
        if error.errno:
            raise
        raise DamagedError(f"{path} is not an HDF5 file, or is damaged: {error}") from None


class LayoutFile:
    """An HDF5 file that is open for reading. A forked child may go on using it, and a pickled one opens it again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._file = open_file(self.path)
        status = os.stat(self.path)
        self._stamp = status.st_size, status.st_mtime_ns
        try:
            with self._reading():
                self._load()
        except BaseException:
            self.close()
            raise

    def _load(self) -> None:
        """Reads what a layout needs at once."""

    def _damaged(self, what: str) -> DamagedError:
        return DamagedError(f"{self.path} is damaged: {what}")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        """Reports as damage whatever h5py or NumPy raise about a missing or misshapen part of the file."""
        if not self._file:
            raise UsageError(f"{self.path} is closed")
        try:
            yield
        except Error:
            raise
        except (LookupError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise self._damaged(str(error)) from error

    def close(self) -> None:
        self._file.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "stamp": self._stamp}

    def __setstate__(self, state: dict[str, Any]) -> None:
        LayoutFile.__init__(self, state["path"])
        if self._stamp != state["stamp"]:
            self.close()
            raise Error(f"{self.path} has changed since its reader was pickled")
