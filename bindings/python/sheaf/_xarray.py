"""The engine "sheaf" of xarray.open_dataset."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import AbstractDataStore, BackendArray, BackendEntrypoint, StoreBackendEntrypoint
from xarray.core import indexing

from ._errors import MissingKeyError
from ._reader import Reader
from ._variable import Variable


def places(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return the group of each name, and its label there.

    Slashes at the ends of both are dropped. If only they tell a name from another, its label is the whole name.
    """
    split = {}
    for name in names:
        group, _, label = name.strip("/").rpartition("/")
        split[name] = group.rstrip("/"), label
    users = Counter(split.values())
    for name, (group, label) in split.items():
        is_plain = name == f"{group}/{label}".lstrip("/")
        if not label or (users[group, label] > 1 and not is_plain):
            split[name] = group, name
    return split


def by_owner(attributes: dict[str, Any], variables: dict[str, Variable]) -> dict[str, dict[str, Any]]:
    """Return attributes by the name of their variable as it is listed, or else by that of their group."""
    spellings = Counter(name.strip("/") for name in variables)
    owners = {name.strip("/"): name for name in variables if name.strip("/") and spellings[name.strip("/")] == 1}
    exact = set(variables)

    def distance(name: str) -> tuple[bool, bool]:
        return name.rpartition("/")[0] not in exact, name != name.strip("/")

    owned: dict[str, dict[str, Any]] = {}
    # Of two spellings of one attribute, the closer gets the short name, and the other keeps its whole name.
    for name in sorted(attributes, key=distance):
        owner, _, key = name.rstrip("/").rpartition("/")
        if owner not in exact:
            owner = owners.get(owner.strip("/"), owner.strip("/"))
        own = owned.setdefault(owner, {})
        own[name if key in own else key] = attributes[name]
    return owned


class Source:
    """An output that is opened when it is needed, as it is again after close or in another process."""

    def __init__(self, path: str) -> None:
        self._path, self._lock = path, threading.Lock()
        self._reader: Reader | None = None

    def reader(self) -> Reader:
        with self._lock:
            if self._reader is None:
                self._reader = Reader(self._path)
            return self._reader

    def close(self) -> None:
        with self._lock:
            reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()

    def __reduce__(self) -> tuple[type[Source], tuple[str]]:
        return Source, (self._path,)


class LazyArray(BackendArray):
    """A variable's steps along a first axis."""

    def __init__(self, source: Source, variable: Variable) -> None:
        self._source, self._name, self._steps = source, variable.name, np.array(variable.steps)
        self.shape, self.dtype = (len(self._steps), *variable.shape()), variable.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        variable, steps = self._source.reader()[self._name], self._steps[key[0]]
        parts = list(key[1:])
        lists = {axis: part for axis, part in enumerate(parts) if isinstance(part, np.ndarray)}
        # The library reads boxes, so a list of cells takes the sparsest box that holds them.
        for axis, cells in lists.items():
            parts[axis] = slice(0, 0)
            if cells.size:
                first = cells.min()
                stride = max(1, np.gcd.reduce(cells - first))
                parts[axis], lists[axis] = slice(first, cells.max() + 1, stride), (cells - first) // stride

        def pick(chosen: list[int]) -> NDArray[Any]:
            box = variable._stack(chosen, parts)
            for axis, cells in lists.items():
                box = box.take(cells, axis=1 + sum(isinstance(part, slice) for part in parts[:axis]))
            return box

        if steps.ndim == 0:
            return pick([int(steps)])[0, ...]
        if lists and steps.size:  # a step at a time, since the box may be far larger than the result
            return np.concatenate([pick([step]) for step in steps.tolist()])
        return pick(steps.tolist())


class Store(AbstractDataStore):
    """One group of an output, before xarray decodes its conventions."""

    def __init__(self, source: Source, group: str) -> None:
        self._source, self._group = source, group

    def load(self) -> tuple[dict[str, Any], dict[str, Any]]:
        reader, group = self._source.reader(), self._group
        variables, attributes = reader.variables, reader.attributes
        if group and not any(name.lstrip("/").startswith(group + "/") for name in [*variables, *attributes]):
            raise MissingKeyError(f"there is no group {group!r}")
        owned, placed = by_owner(attributes, variables), places(variables)

        members = [variable for name, variable in variables.items() if placed[name][0] == group]
        if members:
            members[0]._find_coordinates()
        shown: dict[str, Variable] = {}
        coordinates: dict[str, Variable] = {}
        result = {}
        for variable in members:
            for axis, (dimension, coordinate) in enumerate(variable._dimensions()):
                shown[placed[variable.name][1]] = variable
                if coordinate:
                    coordinates[dimension] = variables[coordinate]
                elif axis == 0 and dimension not in result:  # steps without a time are labelled by their numbers
                    result[dimension] = xarray.Variable([dimension], np.array(variable.steps, np.int64))
        for name, variable in (shown | coordinates).items():
            result[name] = self._convert(variable, dict(owned.get(variable.name, {})), name in coordinates)
        return result, owned.get(group, {})

    def _convert(self, variable: Variable, attributes: dict[str, Any], is_coordinate: bool) -> xarray.Variable:
        dimensions, shape = [name for name, _ in variable._dimensions()], variable.shape()
        if variable.dtype.kind in "iuf" and variable.fill != 0:
            attributes["_FillValue"] = variable.fill
        if is_coordinate and not shape:
            attributes["_sheaf_steps"] = np.array(variable.steps, np.int64)
        if len(dimensions) == len(shape):  # the coordinate of an axis is the same in every step
            return xarray.Variable(dimensions, variable[variable.steps[0]], attributes)
        return xarray.Variable(dimensions, indexing.LazilyIndexedArray(LazyArray(self._source, variable)), attributes)

    def close(self) -> None:
        self._source.close()

    def __reduce__(self) -> tuple[type[Store], tuple[Source, str]]:
        return Store, (self._source, self._group)


class Backend(BackendEntrypoint):
    """Opens a group of an output lazily, leaving out local arrays and those whose shape changes."""

    description = "Open ADIOS BP outputs (.bp) with Sheaf"

    def guess_can_open(self, filename_or_obj: object) -> bool:
        # By name alone: xarray asks about every file, and loading the library would bar a later fork.
        if not isinstance(filename_or_obj, (str, os.PathLike)):
            return False
        return os.fsdecode(filename_or_obj).rstrip("/").endswith(".bp")

    def open_dataset(
        self,
        filename_or_obj: str | os.PathLike[str],
        *,
        drop_variables: str | Iterable[str] | None = None,
        group: str | None = None,
        mask_and_scale: Any = True,
        decode_times: Any = True,
        concat_characters: Any = True,
        decode_coords: Any = True,
        use_cftime: Any = None,
        decode_timedelta: Any = None,
    ) -> Any:
        source = Source(os.path.abspath(os.path.expanduser(filename_or_obj)))
        try:
            return StoreBackendEntrypoint().open_dataset(
                Store(source, (group or "").strip("/")),
                drop_variables=drop_variables,
                mask_and_scale=mask_and_scale,
                decode_times=decode_times,
                concat_characters=concat_characters,
                decode_coords=decode_coords,
                use_cftime=use_cftime,
                decode_timedelta=decode_timedelta,
            )
        except BaseException:
            source.close()
            raise
