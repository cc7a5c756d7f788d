"""Read single captures of a file that "sheaf h5ad import" has written, without loading the rest.

with sheaf.h5ad.open("plant.h5ad") as f:
    samples = f.capture("waveforms", 5, "pump-01/DE_H/ACC_5K").samples
"""

from __future__ import annotations

import functools
import json
import operator
import os
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, MissingKeyError, OutOfRangeError
from ._hdf5 import LayoutFile, text

__all__ = ["Capture", "File", "open"]

Family = Literal["waveforms", "spectra"]


@dataclass(frozen=True, eq=False)
class Capture:
    """One waveform or spectrum."""

    samples: NDArray[Any]
    """Those that are stored, as float32 or float64."""
    channel: dict[str, Any]
    """How it was measured: unit, sample_rate_hz and so on."""
    speed_hz: float
    """The shaft's speed, or NaN."""
    time: np.datetime64
    """In UTC. Unless time_known, it is the snapshot's, or NaT in a file that has no times of captures."""
    time_known: bool
    tacho_rising: NDArray[Any]
    """A waveform's edges. Both lists are empty if it has none."""
    tacho_falling: NDArray[Any]


def open(path: str | os.PathLike[str]) -> File:
    """Opens a file, and reads only the list of its channels."""
    return File(path)


class File(LayoutFile):
    """An open H5AD file. Threads and forked workers may share it, and it can be pickled. Its len counts snapshots."""

    channels: dict[Family, list[dict[str, Any]]]
    """The channels of each family that was imported. Their channel_id names them."""

    def _load(self) -> None:
        if text(self._file.attrs.get("encoding-type")) != "anndata" or "uns/vibframe_anndata" not in self._file:
            raise Error(f"{self.path} is not an H5AD file of vibration captures")
        provenance, obs = self._file["uns/vibframe_anndata"], self._file["obs"]
        index = obs[text(obs.attrs["_index"])]
        self._index = index if hasattr(index, "dtype") else index["values"]  # anndata may save it as nullable
        self._rows = len(self._index)
        self.channels = {}
        for family in ("waveforms", "spectra"):
            if f"raw_{family}_channels_json" in provenance:
                self.channels[family] = json.loads(provenance[f"raw_{family}_channels_json"][()])
        self._columns = {(f, c["channel_id"]): at for f, some in self.channels.items() for at, c in enumerate(some)}

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<sheaf.h5ad.File {self.path!r}: {self._rows} snapshots>"

    @functools.cached_property
    def snapshots(self) -> list[str]:
        """The id of the snapshot in each row."""
        with self._reading():
            return list(self._index.asstr()[:])

    @functools.cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {snapshot: row for row, snapshot in enumerate(self.snapshots)}

    def _row(self, snapshot: int | str) -> int:
        if isinstance(snapshot, str):
            if snapshot not in self._rows_by_id:
                raise MissingKeyError(f"{self.path} has no snapshot {snapshot!r}")
            return self._rows_by_id[snapshot]
        if not -self._rows <= operator.index(snapshot) < self._rows:
            raise OutOfRangeError(f"{self.path} has {self._rows} snapshots, and no row {snapshot}")
        return int(snapshot) % self._rows

    def capture(self, family: Family, snapshot: int | str, channel: str) -> Capture:
        """Returns what a snapshot, given by row or by id, has of a channel. If it has nothing, that is a KeyError."""
        if family not in self.channels:
            raise MissingKeyError(f"{self.path} has no {family!r}, but {' and '.join(self.channels) or 'no captures'}")
        if (family, channel) not in self._columns:
            raise MissingKeyError(f"{self.path}: its {family} have no channel {channel!r}")
        row, column, name = self._row(snapshot), self._columns[family, channel], f"obsm/raw_{family}"

        def companion(suffix: str) -> Any:
            array = self._file[name + suffix]
            if array.shape != (self._rows, len(self.channels[family])):
                raise self._damaged(f"{array.name} has the shape {array.shape}")
            return array[row, column]

        with self._reading():
            position = int(companion("_positions"))
            if position == -1:
                raise MissingKeyError(f"{self.path}: row {row} has no capture of {channel}")
            samples = self._list(name, row, position)
            if samples is None or len(samples) != companion("_lengths"):
                raise self._damaged(f"the offsets of {name} do not fit its positions and lengths, in row {row}")
            time: np.datetime64 = np.datetime64("NaT", "us")
            known = False
            if name + "_capture_t" in self._file:
                time, known = np.datetime64(int(companion("_capture_t")), "us"), bool(companion("_capture_t_known"))
            rising, falling = (self._edges(f"{name}_tacho_{edge}", row, position) for edge in ("rising", "falling"))
            speed = float(companion("_speed_hz"))
        return Capture(samples, self.channels[family][column], speed, time, known, rising, falling)

    def _edges(self, name: str, row: int, position: int) -> NDArray[Any]:
        edges = self._list(name, row, position) if name in self._file else None
        return np.empty(0, np.float32) if edges is None else edges

    def _list(self, name: str, row: int, position: int) -> NDArray[Any] | None:
        """Returns one list of an awkward array of lists of lists, or None if the row has too few."""
        group = self._file[name]
        outer = json.loads(group.attrs["form"])
        inner = outer["content"]
        if (outer["class"], inner["class"], inner["content"]["class"]) != ("ListOffsetArray",) * 2 + ("NumpyArray",):
            raise self._damaged(f"the form of {name} is not that of lists of lists of numbers")
        lists, data = group[inner["form_key"] + "-offsets"], group[inner["content"]["form_key"] + "-data"]
        first, end = self._span(group[outer["form_key"] + "-offsets"], row, len(lists) - 1)
        if not 0 <= position < end - first:
            return None
        values: NDArray[Any] = data[slice(*self._span(lists, first + position, len(data)))]
        return values

    def _span(self, offsets: Any, at: int, most: int) -> tuple[int, int]:
        start, end = offsets[at : at + 2].tolist()
        if not 0 <= start <= end <= most:
            raise self._damaged(f"the offsets in {offsets.name} fall, or lead outside their array")
        return start, end
