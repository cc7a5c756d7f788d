"""Computes features as a careful user of NumPy and h5py would: features_numpy.py IN.h5ad OUT.h5ad SYNC REQUESTS_JSON.

Like Sheaf it works on a copy that it then renames, computes in float64, reads each sample once, and shares moments,
powers and envelopes. It has no loop over rows. It is for one source without missing speeds, and validates nothing.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np

BLOCK_SAMPLES = 1 << 21  # of all channels, so that one channel's part stays in the processor's cache
GAINS = {None: 1.0, "rms": 1.0, "peak": 2**0.5, "peak_to_peak": 2 * 2**0.5}


class Captures:
    """Equally long captures of one channel, and what their features share."""

    def __init__(self, x: Any, speed: Any, channel: Any, roles: Any) -> None:
        self.x, self.speed, self.channel, self.roles = x, speed.astype("f8")[:, None], channel, roles
        self.n = x.shape[1]
        self.shared: dict[Any, Any] = {}

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.shared:
            self.shared[key] = make()
        return self.shared[key]

    def wide(self) -> Any:
        return self.once("wide", lambda: self.x.astype("f8"))

    def moment(self, k: int) -> Any:
        d = self.once("centred", lambda: self.wide() - self.wide().mean(1, keepdims=True))
        square = d if k == 2 else self.once("square", lambda: d * d)
        return self.once(k, lambda: np.vecdot(square, square if k == 4 else d) / self.n)

    def waveform(self, statistic: str) -> Any:
        of = self.waveform
        formulas: dict[str, Callable[[], Any]] = {
            "rms": lambda: np.sqrt(np.vecdot(self.wide(), self.wide()) / self.n),
            "pk_positive": lambda: self.x.max(1).astype("f8"),
            "pk_negative": lambda: self.x.min(1).astype("f8"),
            "peak_to_peak": lambda: of("pk_positive") - of("pk_negative"),
            "true_peak": lambda: np.maximum(of("pk_positive"), -of("pk_negative")),
            "crest_factor": lambda: of("true_peak") / of("rms"),
            "kurtosis": lambda: self.moment(4) / self.moment(2) ** 2,
            "skewness": lambda: self.moment(3) / self.moment(2) ** 1.5,
        }
        return self.once(statistic, formulas[statistic])

    def hz(self, name: str) -> Any:
        role = {"order": 1} if name == "1X" else self.roles[name]
        return role["order"] * self.speed if "order" in role else np.full_like(self.speed, role["hz"])

    def lines(self, d: Any, r: Any, start: float, step: float) -> Any:
        """Returns each row's bins near the harmonics or sidebands, each once, and NaN for a row with none."""

        def near(hz: Any) -> Any:
            k = np.floor((hz - start) / step + 0.5).astype(int)
            return (np.where((k >= 0) & (k < r.shape[1]), k, -2)[:, :, None] + np.arange(-1, 2)).reshape(len(k), -1)

        centre = self.hz(d["frequency_role"])
        if d["statistic"] == "sideband_rms":
            bins = near(centre + np.arange(-d["n_sidebands"], d["n_sidebands"] + 1) * self.hz(d["modulator"]))
            bins[(bins[:, :, None] == near(centre)[:, None]).any(2)] = -1
        else:
            bins = near(centre * np.array(d.get("harmonic_orders", [1])))
        bins.sort(1)
        good = (bins >= 0) & (bins < r.shape[1]) & (np.diff(bins, prepend=-1) != 0)
        values = np.abs(np.take_along_axis(r, bins * good, 1)).astype("f8") * good
        return np.where(good.any(1)[:, None], values, np.nan)

    def spectrum(self, d: Any) -> Any:
        c, statistic = self.channel, d["statistic"]
        step = (c["fmax_hz"] - c["fmin_hz"]) / c["lines"]
        scale, width = 1 / GAINS[c["spectrum_detector"]], 1 if c["window"] == "rectangular" else 1.5
        if statistic not in ("spectrum_rms", "spectrum_max"):
            r = self.lines(d, self.x, c["fmin_hz"], step)
            return scale * (r.max(1) if statistic == "peak_amplitude" else np.sqrt(np.vecdot(r, r) / width))
        axis = self.once("axis", lambda: c["fmin_hz"] + np.arange(self.n) * step)
        low, high = d.get("band_low_hz", -np.inf), d.get("band_high_hz", np.inf)
        if "band_low_order" in d:
            low, high = d["band_low_order"] * self.speed[:, 0], d["band_high_order"] * self.speed[:, 0]
        first, end = np.searchsorted(axis, low), np.searchsorted(axis, high, "right")
        if statistic == "spectrum_max":
            return scale * self.x[:, first:end].max(1).astype("f8")
        sums = self.once("sums", lambda: np.cumulative_sum(np.square(self.x, dtype="f8"), axis=1, include_initial=True))
        rows = np.arange(len(sums))
        return np.where(first < end, scale * np.sqrt((sums[rows, end] - sums[rows, first]) / width), np.nan)

    def demodulate(self, low: float, high: float) -> Any:
        k = np.arange(self.n // 2 + 1)
        hz = k * self.channel["sample_rate_hz"] / self.n
        weights = ((hz >= low) & (hz <= high)) * np.where((k == 0) | (2 * k == self.n), 1.0, 2.0)
        e = np.abs(np.fft.ifft(self.once("transform", lambda: np.fft.rfft(self.wide())) * weights, self.n))
        e -= e.mean(1, keepdims=True)
        return e

    def envelope(self, d: Any) -> Any:
        band = d.get("band_low_hz", -np.inf), d.get("band_high_hz", np.inf)
        e = self.once(band, lambda: self.demodulate(*band))
        if d["statistic"] == "envelope_rms":
            return np.sqrt(np.vecdot(e, e) / self.n)
        bins = self.once(("bins", band), lambda: np.fft.rfft(e * np.hanning(self.n + 1)[:-1]))
        r = self.lines(d, bins, 0, self.channel["sample_rate_hz"] / self.n)
        return np.sqrt(2 * np.vecdot(r, r) / 1.5) / (self.n / 2)

    def value(self, d: Any) -> Any:
        if "lines" in self.channel:
            return GAINS[d.get("detector")] * self.spectrum(d)
        if d["statistic"].startswith("envelope"):
            return GAINS[d.get("detector")] * self.envelope(d)
        return self.waveform(d["statistic"])


def fill(obsm: Any, family: str, groups: Any, x: Any) -> None:
    """groups has, for a channel's number, the channel, its machine's roles and its columns."""
    rows, lists = (obsm[f"raw_{family}/node{i}-offsets"][:] for i in (0, 1))
    positions, speeds = obsm[f"raw_{family}_positions"][:], obsm[f"raw_{family}_speed_hz"][:]
    data, edges, first = obsm[f"raw_{family}/node2-data"], lists[rows], 0
    while first < len(x):
        end = max(first + 1, int(np.searchsorted(edges, edges[first] + BLOCK_SAMPLES, "right")) - 1)
        samples = None
        for number, (channel, roles, columns) in groups.items():
            present: Any = first + np.flatnonzero(positions[first:end, number] >= 0)
            k = rows[present] + positions[present, number]
            starts, lengths = lists[k] - edges[first], lists[k + 1] - lists[k]
            for n in np.unique(lengths):
                samples = data[edges[first] : edges[end]] if samples is None else samples
                same = lengths == n
                dense = np.lib.stride_tricks.sliding_window_view(samples, n)[starts[same]]
                captures = Captures(dense, speeds[present[same], number], channel, roles)
                for column, d in columns:
                    x[present[same], column] = captures.value(d)
        first = end


def store(group: Any, name: str, kind: str, **how: Any) -> None:
    if name in group:
        del group[name]
    group.create_dataset(name, **how).attrs.update({"encoding-type": kind, "encoding-version": "0.2.0"})


def add(f: Any, requests: Any) -> None:
    uns = f["uns/vibframe_anndata"]
    machines = json.loads(uns["sources_json"][()])[0]["machines"]
    channels = {family: json.loads(uns[f"raw_{family}_channels_json"][()]) for family in ("waveforms", "spectra")}
    groups: dict[str, Any] = {family: {} for family in channels}
    var: list[dict[str, str]] = []
    for request in requests:
        name, wanted = request["name"], request["select"]["channel_id"]
        family = "waveforms" if request["source"] == "waveform" else "spectra"
        number, c = next((i, c) for i, c in enumerate(channels[family]) if c["channel_id"] == wanted)
        machine = machines[c["machine"]]
        d: Any = next((d for d in machine["catalog"]["metrics"] if d["metric_id"] == name), {})
        roles = {role["role"]: role for role in machine["machine"]["machine"]["frequencies"]}
        groups[family].setdefault(number, (c, roles, []))[2].append((len(var), d or {"statistic": name}))
        text = json.dumps(d, sort_keys=True, separators=(",", ":"))
        var.append(
            {"_index": f"{name}@{wanted}", "feature_name": d.get("name", name), "signal_source": request["source"]}
            | {key: c[key] for key in ("unit", "machine", "point_id", "proc_mode_id", "channel_id")}
            | {"algorithm": "catalog" if d else "registered", "metric_id": d.get("metric_id", "")}
            | {"descriptor_json": text, "config_hash": hashlib.sha256(text.encode()).hexdigest()}
        )
    for key in var[0]:
        store(f["var"], key, "string-array", data=[row[key] for row in var], dtype=h5py.string_dtype())
    f["var"].attrs["column-order"] = list(var[0])[1:]
    x = np.full((len(f["obs/snapshot_id"]), len(var)), np.nan)
    for family, own in groups.items():
        fill(f["obsm"], family, own, x)
    store(f, "X", "array", data=x)


def main(source: str, target: str, sync: str, requests: str) -> None:
    shutil.copyfile(source, target + ".tmp")
    with h5py.File(target + ".tmp", "r+") as f, open(requests) as text:
        add(f, json.load(text)["features"])
    if int(sync):
        os.fsync(os.open(target + ".tmp", os.O_RDONLY))
    os.replace(target + ".tmp", target)


if __name__ == "__main__":
    main(*sys.argv[1:])
