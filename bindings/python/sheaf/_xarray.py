"""The engine "sheaf" of xarray. It shows what the netCDF export holds, as the library describes that."""

from __future__ import annotations

import json
import os
import posixpath
import warnings
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable
from ctypes import byref, c_int64
from typing import Any

import numpy as np
import xarray
from xarray.backends import AbstractDataStore, BackendEntrypoint, CachingFileManager, StoreBackendEntrypoint
from xarray.core import indexing

from ._calls import text, wait
from ._convert import Path, c_text
from ._errors import MissingKeyError, NotFoundError
from ._reader import Reader
from ._xarray_array import LazyArray
from ._xarray_chunks import preferred_chunks

Described = dict[str, Any]  # a part of what sheaf_describe gives

_MOST_NAMED = 12


class SharedReader:
    """What xarray's cache of open files holds. The cache may close it while another thread reads."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def open(self, mode: str) -> SharedReader:
        return self

    def close(self) -> None:
        # The old reader closes when its last user lets go of it. The new one opens when it is first used.
        self.reader = self.reader.reopen()


def describe(reader: Reader, group: str, tree: bool) -> Described:
    arguments = ("describe", reader._handle.id, c_text(group, "a group"), tree)
    try:
        wait(reader._handle.id, *arguments, None, 0, byref(c_int64()))  # the first call reads the coordinates
    except NotFoundError as error:
        raise MissingKeyError(f"{reader._handle.path}: {error}") from None
    description: Described = json.loads(text(*arguments))
    return description


def values_of(value: Described) -> Any:
    if value["type"] == "str":
        return value.get("texts", [])
    return np.frombuffer(b64decode(value.get("numbers", "")), value["type"]).copy()


def attributes_of(described: Described) -> dict[str, Any]:
    """Return the attributes as netCDF does, which has no list of one element."""
    lists = {attribute["key"]: values_of(attribute) for attribute in described.get("attributes", [])}
    return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}


class Store(AbstractDataStore):
    """One group of an output, before xarray decodes its conventions."""

    def __init__(self, files: Any, group: Described, members: list[Described]) -> None:
        self._files, self._group, self._members = files, group, members

    def load(self) -> tuple[dict[str, Any], dict[str, Any]]:
        variables = {posixpath.basename(member["path"]): self._convert(member) for member in self._members}
        return variables, attributes_of(self._group)

    def _convert(self, member: Described) -> xarray.Variable:
        dimensions, shape = member.get("dimensions", []), tuple(member.get("shape", []))
        if "values" in member:
            return xarray.Variable(dimensions, values_of(member["values"]), attributes_of(member))
        source = member["source"]
        name = b64decode(source["name"]).decode(errors="surrogateescape")
        dtype = self._files.acquire().reader[name].dtype
        array = LazyArray(
            self._files, name, np.array(source["steps"]), shape, dtype, source["stacked"], source["block"]
        )
        if "padding" in source:
            array.padding = np.frombuffer(b64decode(source["padding"]), dtype)[0]
        cuts = [range(shape[0]), *source["cuts"]] if source["stacked"] else source["cuts"]
        encoding = {
            "dtype": str if dtype.kind == "O" else dtype,
            "preferred_chunks": dict(zip(dimensions, preferred_chunks(shape, cuts, dtype.itemsize))),
        }
        return xarray.Variable(dimensions, indexing.LazilyIndexedArray(array), attributes_of(member), encoding)


def warn_of_omissions(path: str, group: str, description: Described, dropped: set[str]) -> None:
    """Name what the caller has neither got nor dropped."""
    prefixes = tuple(name.strip("/") + "/" for name in dropped)

    def listed(key: str) -> str:
        names = [name[len(group) :].lstrip("/") for name in description.get(key, [])]
        names = [name for name in names if not f"{name}/".startswith(prefixes)]
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        return ", ".join(map(repr, names[:_MOST_NAMED])) + more

    if below := listed("below"):
        warnings.warn(
            f"{path}: the dataset leaves out {below}, which lie in groups below {group!r} or have a group for each"
            " step or block. Open them with group= or xarray.open_datatree, or name them in drop_variables",
            stacklevel=5,
        )
    if per_rank := listed("per_rank"):
        warnings.warn(
            f"{path}: the dataset leaves out all but the lowest rank's values of {per_rank}, on which the ranks differ."
            " sheaf.Reader(path)[name].blocks(step) has them all",
            stacklevel=5,
        )
    if "ignored" in description:
        warnings.warn(f"{path}: {'; '.join(description['ignored'][:_MOST_NAMED])}", stacklevel=5)
    if "unreadable" in description:
        warnings.warn(f"{path}: the dataset leaves out: {'; '.join(description['unreadable'])}", stacklevel=5)


def open_groups(
    name: Path, group: str | None, tree: bool, drop_variables: str | Iterable[str] | None = None, **decoders: Any
) -> dict[str, Any]:
    """Return a group, or with tree also those below it, by their paths. They share one reader."""
    path = os.path.abspath(os.path.expanduser(os.fsdecode(name)))
    dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())
    # The default mode does not survive pickling.
    files = CachingFileManager(SharedReader(Reader(path)).open, mode="r")
    try:
        description = describe(files.acquire().reader, group or "/", tree)
        top = description["objects"][0]["path"]
        groups, members = {}, defaultdict(list)
        for described in description["objects"]:
            if "source" in described or "values" in described:
                members[posixpath.dirname(described["path"])].append(described)
            else:
                groups[described["path"]] = described
        inherited = {posixpath.basename(member["path"]): member for member in description.get("inherited", [])}
        for member in members[top]:
            inherited.pop(posixpath.basename(member["path"]), None)
        members[top] += inherited.values()

        datasets = {}
        for at, described in groups.items():
            store = Store(files, described, members[at])
            dataset = StoreBackendEntrypoint().open_dataset(store, drop_variables=dropped, **decoders)
            if at == top and decoders.get("decode_coords", True):
                dataset = dataset.set_coords(inherited.keys() - dropped)
            dataset.set_close(files.close)
            datasets[at] = dataset
        warn_of_omissions(path, top, description, dropped)
    except BaseException:
        files.close()
        raise
    return datasets


class Backend(BackendEntrypoint):
    """Opens the groups of an output lazily."""

    description = "Open ADIOS BP outputs (.bp) with Sheaf"
    supports_groups = True
    open_dataset_parameters = (
        "filename_or_obj",
        "group",
        "drop_variables",
        "mask_and_scale",
        "decode_times",
        "decode_timedelta",
        "decode_coords",
        "concat_characters",
        "use_cftime",
    )

    def guess_can_open(self, filename_or_obj: object) -> bool:
        # By name alone, because xarray asks about every file that it opens.
        if not isinstance(filename_or_obj, (str, os.PathLike)):
            return False
        return os.fsdecode(filename_or_obj).rstrip("/").endswith(".bp")

    def open_dataset(self, filename_or_obj: Path, *, group: str | None = None, **options: Any) -> Any:
        (dataset,) = open_groups(filename_or_obj, group, False, **options).values()
        return dataset

    def open_groups_as_dict(self, filename_or_obj: Path, *, group: str | None = None, **options: Any) -> dict[str, Any]:
        datasets = open_groups(filename_or_obj, group, True, **options)
        if not group:
            return datasets
        top = next(iter(datasets))
        return {posixpath.relpath(path, top): dataset for path, dataset in datasets.items()}

    def open_datatree(self, filename_or_obj: Path, **options: Any) -> Any:
        datasets = self.open_groups_as_dict(filename_or_obj, **options)
        try:
            tree = xarray.DataTree.from_dict(datasets)
        except (KeyError, ValueError) as error:
            next(iter(datasets.values())).close()
            raise ValueError(f"{error}\nxarray.open_groups opens groups that do not fit together as a tree") from None
        for path, dataset in datasets.items():
            tree[path].set_close(dataset._close)
        return tree
