"""Imports VibFrame as a careful user of pyarrow, NumPy and h5py would: import_pyarrow.py FOLDER OUT.h5ad.

It makes two passes, with no loop over rows, and holds one table's samples at a time. It writes the same arrays as
Sheaf, for sources without nulls or a tachometer, and checks only the lengths.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SHARED = ["point_id", "proc_mode_id", "config_id", "unit", "signal_family"]
FAMILIES = {
    "waveforms": ("waves.parquet", "n_samples", [*SHARED, "sample_rate_hz"]),
    "spectra": ("spectra.parquet", "lines", [*SHARED, "fmin_hz", "fmax_hz", "lines", "window", "spectrum_detector"]),
}
LIST = {"class": "ListOffsetArray", "offsets": "i64"}
LEAF = {"class": "NumpyArray", "primitive": "float32", "form_key": "node2"}
INNER = {**LIST, "form_key": "node1", "content": LEAF}
FORM = json.dumps({**LIST, "form_key": "node0", "content": INNER}, separators=(",", ":"))


def tag(node: Any, kind: str, version: str, **more: Any) -> Any:
    node.attrs.update({"encoding-type": kind, "encoding-version": version, **more})
    return node


def put(group: Any, name: str, values: Any) -> None:
    if values.dtype.kind == "O":
        tag(group.create_dataset(name, data=values, dtype=h5py.string_dtype()), "string-array", "0.2.0")
    else:
        tag(group.create_dataset(name, data=values), "array", "0.2.0")


def offsets(counts: Any) -> Any:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def survey(folder: Path, family: str) -> dict[str, Any]:
    file, length, keys = FAMILIES[family]
    table = pq.read_table(folder / file, columns=list({"t", "snap_t", "speed_hz", length, *keys}), partitioning=None)
    groups = table.append_column("row", pa.array(np.arange(len(table)))).group_by(keys).aggregate([("row", "list")])
    groups = groups.sort_by([(key, "ascending") for key in keys])
    members = groups["row_list"].combine_chunks()
    channel: Any = np.empty(len(table), np.int32)
    channel[members.flatten().to_numpy()] = pc.list_parent_indices(members).to_numpy()
    order = np.lexsort((channel, table["snap_t"].to_numpy()))
    found = {name: table[name].to_numpy()[order] for name in ("t", "snap_t", "speed_hz")}
    found |= {"length": table[length].to_numpy()[order], "channel": channel[order], "order": order}
    return found | {"channels": groups.select(keys).to_pylist(), "path": folder / file}


def write_ragged(obsm: Any, name: str, starts: Any, lengths: Any) -> Any:
    group = tag(obsm.create_group(name), "awkward-array", "0.1.0", form=FORM, length=len(starts) - 1)
    put(group, "node0-offsets", starts)
    put(group, "node1-offsets", offsets(lengths))
    return tag(group.create_dataset("node2-data", (lengths.sum(dtype=np.int64),), np.float32), "array", "0.2.0")


def write_family(obsm: Any, family: str, surveys: list[dict[str, Any]], times: list[Any]) -> Any:
    """Returns which snapshots have a capture."""
    firsts, bases = offsets([len(t) for t in times]), offsets([len(s["channels"]) for s in surveys])
    row = np.concatenate([firsts[i] + np.searchsorted(times[i], s["snap_t"]) for i, s in enumerate(surveys)])
    channel = np.concatenate([bases[i] + s["channel"] for i, s in enumerate(surveys)])
    length, speed, t = (np.concatenate([s[name] for s in surveys]) for name in ("length", "speed_hz", "t"))
    starts = offsets(np.bincount(row, minlength=firsts[-1]))
    for name, values, absent in (
        ("lengths", length, 0),
        ("positions", (np.arange(len(row)) - starts[row]).astype(np.int32), -1),
        ("speed_hz", speed, np.nan),
        ("capture_t", t, np.iinfo(np.int64).min),
        ("capture_t_known", np.ones(len(row), bool), False),
    ):
        matrix = np.full((firsts[-1], bases[-1]), absent, values.dtype)
        matrix[row, channel] = values
        put(obsm, f"raw_{family}_{name}", matrix)
    for edge in ("rising", "falling") if family == "waveforms" else ():
        write_ragged(obsm, f"raw_waveforms_tacho_{edge}", starts, np.zeros_like(length))
    data, at = write_ragged(obsm, f"raw_{family}", starts, length), 0
    for s in surveys:
        lists = pq.read_table(s["path"], columns=["data"], partitioning=None)["data"]
        if (np.diff(s["order"]) != 1).any():
            lists = lists.take(s["order"])
        if (pc.list_value_length(lists).to_numpy() != s["length"]).any():
            sys.exit(f"{s['path']}: a capture is not of its declared length")
        for chunk in lists.chunks:
            values = chunk.flatten().to_numpy()
            data[at : at + len(values)] = values
            at += len(values)
    return np.diff(starts) > 0


def write_frame(file: Any, name: str, index: Any, columns: list[str]) -> Any:
    order = {"column-order": np.array(columns, h5py.string_dtype())}
    frame = tag(file.create_group(name), "dataframe", "0.2.0", _index="_index", **order)
    put(frame, "_index", index)
    return frame


def main(source: Path, target: Path) -> None:
    dataset, folders = json.loads((source / "dataset.json").read_text()), sorted(source.glob("machine=*"))
    machines = [folder.name.removeprefix("machine=") for folder in folders]
    surveys = {family: [survey(folder, family) for folder in folders] for family in FAMILIES}
    times = [np.union1d(w["snap_t"], s["snap_t"]) for w, s in zip(*surveys.values(), strict=True)]
    snap_t = np.concatenate(times)
    codes: Any = np.repeat(np.arange(len(times), dtype=np.int32), [len(t) for t in times])
    parts = dataset["name"], pa.array(machines).take(codes), pa.array(snap_t).cast(pa.string())
    ids = pc.binary_join_element_wise(*parts, "/").to_numpy(zero_copy_only=False)
    with h5py.File(target, "w") as file:
        tag(file, "anndata", "0.1.0")
        obsm, uns = (tag(file.create_group(name), "dict", "0.1.0") for name in ("obsm", "uns"))
        columns = ["snapshot_id", "source", "machine", "snap_t", "timestamp", "has_waveform", "has_spectrum"]
        obs = write_frame(file, "obs", ids, columns)
        write_frame(file, "var", np.array([], object), [])
        put(file, "X", np.empty((len(ids), 0)))
        put(obs, "snapshot_id", ids)
        put(obs, "snap_t", snap_t)
        put(obs, "timestamp", np.datetime_as_string(snap_t.astype("M8[us]"), timezone="UTC").astype(object))
        for name, labels, values in ("source", [dataset["name"]], 0 * codes), ("machine", machines, codes):
            group = tag(obs.create_group(name), "categorical", "0.2.0", ordered=False)
            put(group, "categories", np.array(labels, object))
            put(group, "codes", values)
        for family, flag in zip(FAMILIES, columns[-2:], strict=True):
            put(obs, flag, write_family(obsm, family, surveys[family], times))
        documents = {"sources_json": [dataset, *(json.loads(p.read_text()) for p in source.glob("machine=*/*.json"))]}
        documents |= {f"raw_{family}_channels_json": [s["channels"] for s in surveys[family]] for family in FAMILIES}
        notes = tag(uns.create_group("vibframe_anndata"), "dict", "0.1.0")
        for name, document in documents.items():
            tag(notes.create_dataset(name, data=json.dumps(document)), "string", "0.2.0")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
