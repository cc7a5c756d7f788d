"""Read h5pack files row by row, with the h5pack tool's own interface. It needs h5py, and soundfile for FLAC.

    with sheaf.h5pack.open("speech.h5") as data:
        row = data[0]
        print(row["text"], row["audio"].shape, data.sample_rate("audio"))

The object is a map-style data set, which forked and spawned workers can use.
"""

from __future__ import annotations

import functools
import io
import json
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import DamagedError, Error, MissingKeyError, OutOfRangeError, UsageError
from ._h5pack_files import Files, Member
from ._hdf5 import h5py, text

__all__ = ["H5PackFile", "open"]

# These end the names of the datasets that hold an audio field's paths: today's, and that before h5pack 1.0.1.
_PATH_SUFFIXES = ("__filepath", "_filepaths")
_FLAC_TYPES = ("int16", "int32", "float32", "float64")
_BLOCK_FRAMES = 1 << 16
_UNKNOWN_FRAMES = (1 << 63) - 1


def open(
    file: str | os.PathLike[str], fields: Iterable[str] | None = None, audio_dtype: DTypeLike = "float32"
) -> H5PackFile:
    """Open a file that Sheaf or h5pack wrote: a whole one, a partition or a virtual file.

    fields chooses those that a row has. audio_dtype is what FLAC is decoded to; other sound keeps its stored type.
    A virtual file's partitions are checked first, so one that is missing or has changed is an error.
    """
    return H5PackFile(file, fields, audio_dtype)


class H5PackFile:
    """A sequence of rows, each a dict of decoded values. Threads can share it, and it can be pickled."""

    def __init__(
        self, file: str | os.PathLike[str], fields: Iterable[str] | None = None, audio_dtype: DTypeLike = "float32"
    ) -> None:
        self.file = os.fspath(file)
        self.audio_dtype = np.dtype(audio_dtype).name
        if self.audio_dtype not in _FLAC_TYPES:
            raise UsageError(f"audio_dtype must be one of {', '.join(_FLAC_TYPES)}, not {self.audio_dtype}")
        # A worker may have another working directory. The path is not normalized, as ".." may follow a link.
        self._path = self.file if os.path.isabs(self.file) else os.path.join(os.getcwd(), self.file)
        self._files = Files(self._path)
        self.attrs: dict[str, Any] = self._files.attrs
        self._members = {name: m for name, m in self._files.members.items() if not name.endswith(_PATH_SUFFIXES)}
        self._rows = min((member.shape[0] for member in self._members.values()), default=0)
        self._categories: dict[str, list[Any]] = {
            name: json.loads(member.attrs.get("categories", "[]"))
            for name, member in self._members.items()
            if member.attrs.get("parser") == "as_categorical"
        }
        self._fields = [fields] if isinstance(fields, str) else list(self._members if fields is None else fields)
        for field in self._fields:
            self._member(field)

    @property
    def fields(self) -> list[str]:
        """The fields that a row has. read() takes the file's others too."""
        return list(self._fields)

    @property
    def data(self) -> h5py.Group:
        """The group /data, for reading many rows at once. It belongs to this process."""
        return self._files.item(self._path, "data")

    def __len__(self) -> int:
        """Return the number of rows, which is that of the shortest field."""
        return self._rows

    def __getitem__(self, idx: SupportsIndex) -> dict[str, Any]:
        """Return a row. A negative one counts from the end."""
        row = self._row(idx)
        return {field: self.read(field, row) for field in self._fields}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(self._rows))

    def read(self, field: str, idx: SupportsIndex, decode: bool = True) -> Any:
        """Return one value: a NumPy number, an array for a list, a str, a category, or sound.

        Sound has the shape (samples,) if it is mono, and otherwise (channels, samples). With decode=False
        the value is as it is stored: a category's code, text as bytes, or a FLAC file as an array of uint8.
        """
        member, row = self._member(field), self._row(idx)
        value = self._files.read(field, row)
        if not decode:
            return value
        try:
            if self.is_audio(field):
                return self._sound(member, value)
            if field in self._categories:
                return _category(self._categories[field], value)
            return text(value)
        except (ValueError, RuntimeError) as error:  # soundfile's errors are of the second kind
            raise DamagedError(f"{self.file}: field {field}, row {row}: {error}") from error

    def field_attrs(self, field: str) -> dict[str, Any]:
        """Return a field's attributes, such as its parser."""
        return dict(self._member(field).attrs)

    def is_audio(self, field: str) -> bool:
        """Tell whether a field holds sound."""
        return str(self._member(field).attrs.get("parser")).startswith("as_audio")

    def sample_rate(self, field: str) -> int:
        """Return an audio field's rate, in Hz."""
        if not self.is_audio(field):
            raise UsageError(f"{self.file}: field {field} is not audio")
        return int(self._members[field].attrs["sample_rate"])

    def categories(self, field: str) -> list[str] | list[int]:
        """Return a categorical field's values, in the order of their codes."""
        self._member(field)
        if field not in self._categories:
            raise UsageError(f"{self.file}: field {field} is not categorical")
        return list(self._categories[field])

    def filepath(self, field: str, idx: SupportsIndex) -> str | None:
        """Return the path that a row's sound came from, or None if none was stored.

        It is whatever the file says, so check it before using it to name anything.
        """
        self._member(field)
        row = self._row(idx)
        for suffix in _PATH_SUFFIXES:
            if field + suffix in self._files.members:
                return os.fsdecode(self._files.read(field + suffix, row))
        return None

    def close(self) -> None:
        """Release the files. As in h5pack, a later read opens them again."""
        self._files.close()

    def __enter__(self) -> H5PackFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sheaf.h5pack.H5PackFile {self.file!r}: {self._rows} rows of {self._fields}>"

    def _member(self, field: str) -> Member:
        if field not in self._members:
            raise MissingKeyError(f"{self.file} has no field {field!r}: it has {', '.join(self._members)}")
        return self._members[field]

    def _row(self, idx: SupportsIndex) -> int:
        row = operator.index(idx)
        if not -self._rows <= row < self._rows:
            raise OutOfRangeError(f"{self.file} has {self._rows} rows, counted from 0, and no row {row}")
        return row % self._rows

    def _sound(self, member: Member, stored: NDArray[Any]) -> NDArray[Any]:
        if member.attrs["parser"] == "as_audioflac":
            stored = _decode_flac(stored.tobytes(), member, self.audio_dtype)
        return stored.reshape(-1) if member.channels == 1 else stored.reshape(member.channels, -1)


def _category(categories: list[Any], code: SupportsIndex) -> Any:
    if not 0 <= operator.index(code) < len(categories):
        raise ValueError(f"the code {code} is not that of one of the {len(categories)} categories")
    return categories[code]


@functools.cache
def _flac_stream() -> Any:
    """Return a SoundFile that never seeks. Seeking fails in FLAC that states no length, as empty or piped FLAC does."""
    try:
        import soundfile
    except ImportError as error:
        raise Error("decoding FLAC needs soundfile: install sheaf[tables], or read with decode=False") from error
    return type("FlacStream", (soundfile.SoundFile,), {"seekable": lambda _: False})


def _decode_flac(file: bytes, member: Member, dtype: str) -> NDArray[Any]:
    """Return the samples as (channels, samples)."""
    with _flac_stream()(io.BytesIO(file)) as sound:
        stated = member.channels, int(member.attrs["sample_rate"])
        if (sound.channels, sound.samplerate) != stated:
            raise ValueError(
                f"it has {sound.channels} channels at {sound.samplerate} Hz, "
                f"and the field's attributes say {stated[0]} at {stated[1]} Hz"
            )
        blocks = [sound.read(_BLOCK_FRAMES, dtype, always_2d=True)]
        while len(blocks[-1]) == _BLOCK_FRAMES:
            blocks.append(sound.read(_BLOCK_FRAMES, dtype, always_2d=True))
        frames = np.concatenate(blocks)
        if len(frames) < sound.frames < _UNKNOWN_FRAMES:
            raise ValueError(f"it has {len(frames)} of its {sound.frames} frames")
    return np.ascontiguousarray(frames.T)
