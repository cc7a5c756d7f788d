"""Finds, checks and opens the files that hold the rows of an h5pack data set.

HDF5 reads zeros in place of a partition that it cannot find. So the partitions of a virtual file
are checked as layouts/h5pack checks them, and are then read directly.
"""

from __future__ import annotations

import bisect
import hashlib
import itertools
import json
import os
import re
import stat
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import DamagedError, MissingFileError, UsageError
from ._hdf5 import h5py, open_file, text

_MOST_OPEN = 64
_SAMPLES, _SAMPLE_BYTES = 16, 16 << 10  # of a fingerprint

# The name of a partition as it is stored, and its rows if they are known.
Link = tuple[str, "int | None"]


@dataclass
class Member:
    """What a file says about a dataset of /data."""

    shape: tuple[int, ...]
    element: str
    attrs: dict[str, Any]

    @property
    def channels(self) -> int:
        return int(self.attrs.get("num_channels", self.shape[1] if len(self.shape) == 3 else 1))

    def meaning(self) -> dict[str, object]:
        """Return what must agree between partitions. FLAC's depth need not, since each row states its own."""
        return {
            **{name: str(self.attrs.get(name, "none")) for name in ("parser", "sample_rate", "codec")},
            "list of categories": json.loads(self.attrs.get("categories", "[]")),
            "num_channels": self.channels,
            "row type": (self.element, self.shape[1:]),
        }


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    return {name: text(value) for name, value in item.attrs.items()}


def _member(array: h5py.Dataset) -> Member:
    ragged = h5py.check_vlen_dtype(array.dtype)
    element = array.dtype.name if ragged is None else f"sequences of {np.dtype(ragged).name}"
    return Member(array.shape, element, _attributes(array))


def _links(path: str, name: str, array: h5py.Dataset) -> list[Link]:
    """Return the partitions that a dataset stacks. There are none if its rows are its own."""
    plan, links, row = array.id.get_create_plist(), list[Link](), 0
    for i in range(plan.get_virtual_count() if array.is_virtual else 0):
        block = plan.get_virtual_vspace(i)
        rows, rest = divmod(block.get_select_npoints() * len(array), array.size)
        if rows == rest == 0:
            continue
        first, last = block.get_select_bounds()
        source = plan.get_virtual_dsetname(i).replace("%%", "%").lstrip("/")
        if rest or (first[0], last[0] + 1) != (row, row + rows) or source != f"data/{name}":
            raise UsageError(f"{path}: {name} is not the partitions' fields of that name, one after another")
        links.append((plan.get_virtual_filename(i).replace("%%", "%"), rows))
        row += rows
    if array.is_virtual and row != len(array):
        raise DamagedError(f"{path}: {name} has {len(array)} rows, and its partitions have {row}")
    return links


def _version(path: str) -> tuple[int, int]:
    """Return what tells a file from itself after a change, on any host."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {path}") from None
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"{path} is not a regular file")
    return status.st_size, status.st_mtime_ns


class Shard:
    """Describes one HDF5 file, which is a whole data set, a partition or a virtual file. It keeps nothing open."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.version = _version(path)
        self.attrs: dict[str, Any] = {}
        self.members: dict[str, Member] = {}
        self.links: list[Link] = []
        with open_file(path) as file:
            if not isinstance(file.get("data"), h5py.Group):
                raise UsageError(f"{path} is not in h5pack's layout: it has no group /data")
            self.fingerprints: str = file.id.get_comment(b"data").decode()
            try:
                self.attrs = _attributes(file)
                arrays = {name: file["data"][name] for name in sorted(file["data"])}
            except (KeyError, OSError, RuntimeError):
                if not self._salvage(file):
                    raise
                return
            self._list({name: a for name, a in arrays.items() if isinstance(a, h5py.Dataset) and a.shape})

    def _list(self, arrays: dict[str, h5py.Dataset]) -> None:
        self.members = {name: _member(array) for name, array in arrays.items()}
        # Rows with no elements, as of empty lists, come from no partition.
        stacks = [_links(self.path, name, array) for name, array in arrays.items() if array.size]
        if any(links != stacks[0] for links in stacks):
            raise UsageError(f"{self.path}: its fields are not made of the same rows of the same partitions")
        self.links = stacks[0] if stacks else []

    def _salvage(self, file: h5py.File) -> bool:
        """Take the partitions from the attribute source. HDF5 1.10 can read little else of a newer virtual file."""
        source = file.attrs.get("source")
        if not isinstance(source, str) or not source.endswith(".h5"):
            return False
        self.links = [(name, None) for name in re.split(r"(?<=\.h5), ", source)]
        if not self.attrs:
            self.attrs = self._partition(self.links[0][0]).attrs
            self.attrs.update({name: file.attrs.get(name) for name in self.attrs}, source=source, is_virtual=True)
        return True

    def _partition(self, name: str) -> Shard:
        """Find a partition, also beside the virtual file: h5pack 1.1 stored names that start where it ran."""
        folders = os.path.dirname(self.path), os.path.dirname(os.path.realpath(self.path))
        paths = [os.path.join(folder, tail) for tail in (name, os.path.basename(name)) for folder in folders]
        for path in paths:
            if os.path.exists(path):
                return Shard(path)
        raise MissingFileError(f"{self.path}: the partition {paths[0]} is missing")

    @property
    def rows(self) -> int:
        return max((member.shape[0] for member in self.members.values()), default=0)

    def fingerprint(self) -> str:
        """Hash the file's size and samples of its bytes, as the writer of a virtual file does."""
        size = self.version[0]
        digest = hashlib.sha256(b"%d\n" % size)
        with open(self.path, "rb") as file:
            for i in range(_SAMPLES):
                file.seek(max(size - _SAMPLE_BYTES, 0) * i // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()

    def partitions(self) -> list[Shard]:
        """Return the checked partitions of a virtual file."""
        parts = [self._partition(name) for name, _ in self.links]
        width = len(self.fingerprints) // len(parts)
        wanted = {name: member.meaning() for name, member in (self.members or parts[0].members).items()}
        for i, (part, (_, rows)) in enumerate(zip(parts, self.links)):
            fault = part._fault(wanted, part.rows if rows is None else rows, self.fingerprints[i * width :][:width])
            if fault:
                raise DamagedError(f"{self.path}: the partition {part.path} {fault}")
        return parts

    def _fault(self, wanted: dict[str, dict[str, object]], rows: int, fingerprint: str) -> str | None:
        """Say how the file differs from the partition that was joined, if it does."""
        if self.links:
            return "is itself a virtual file"
        for name, meaning in wanted.items():
            member = self.members.get(name)
            if member is None:
                return f"has no field {name}"
            if member.shape[0] != rows:
                return f"has {member.shape[0]} rows of {name}, not {rows}"
            for what, found in member.meaning().items():
                if found != meaning[what]:
                    return f"differs in the {what} of {name}: {found!s:.200}, not {meaning[what]!s:.200}"
        if fingerprint and not self.fingerprint().startswith(fingerprint):
            return "is not the file that was joined: if that is meant, make the virtual file again"
        return None


class Files:
    """Reads the stored rows of a file or of its partitions. Each process opens them for itself, at first use."""

    def __init__(self, path: str) -> None:
        top = Shard(path)
        parts = top.partitions() if top.links else [top]
        self._starts = [0, *itertools.accumulate(part.rows for part in parts)]
        self.attrs = top.attrs
        self.members = top.members or {
            name: Member((self._starts[-1], *m.shape[1:]), m.element, m.attrs) for name, m in parts[0].members.items()
        }
        self._paths = [part.path for part in parts]
        self._versions = {shard.path: shard.version for shard in (top, *parts)}
        self.close()

    def close(self) -> None:
        """Drop the handles. h5py closes a file when its last one goes, so a read in another thread can finish."""
        self._open: dict[str, dict[str, Any]] = {}  # by path, oldest first, and then by name in the file
        self._process = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_open": {}}

    def item(self, path: str, name: str) -> Any:
        """Return an open group or dataset."""
        if self._process != os.getpid():
            self.close()  # while they are open, HDF5 would give this process its parent's descriptors again
        items = self._open.get(path)
        if items is None:
            if _version(path) != self._versions[path]:
                raise DamagedError(f"{path} has changed since the data set was opened")
            items = {"/": open_file(path)}
            self._open = dict([*self._open.items(), (path, items)][-_MOST_OPEN:])
        if name not in items:
            items[name] = items["/"][name]
        return items[name]

    def read(self, member: str, row: int) -> Any:
        i = bisect.bisect_right(self._starts, row) - 1
        return self.item(self._paths[i], "data/" + member)[row - self._starts[i]]
