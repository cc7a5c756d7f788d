"""Writes VibFrame folders with pyarrow: under good/ in many encodings, and under bad/ with one fault each."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FLOATS = pa.list_(pa.float32())
DATA = "data.list.element"


def waves(n: int, longest: int, seed: int) -> pa.Table:
    """Has shuffled rows, gaps, nulls, and two channels whose ids collide."""
    random = np.random.default_rng(seed)
    number, lengths = random.permutation(n * 5 // 4)[:n], random.integers(1, longest + 1, n)
    snap_t = 1_767_225_600_000_000 + 1_000_000 * (number // 3)
    ends = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    values = (random.integers(-3000, 3000, ends[-1]) / 8).astype(np.float32)
    return pa.table(
        {
            "t": pa.array(np.where(number % 7 == 0, snap_t, snap_t + 5), mask=number % 7 == 1),
            "snap_t": pa.array(snap_t, mask=number % 7 == 0),
            "point_id": pa.array(["NDE", "Dé", "Dé"]).take(number % 3),
            "proc_mode_id": pa.repeat("ACC", n),
            "sample_rate_hz": np.array([100, 2000, 1000], np.float32)[number % 3],
            "n_samples": lengths.astype(np.int32),
            "unit": pa.repeat("K40", n),
            "signal_family": pa.repeat("acceleration", n),
            "speed_hz": pa.array(random.random(n, np.float32), mask=number % 5 == 0),
            "tacho_rising": pa.array([[None, [], [k], [k, 0.5, 2]][k % 4] for k in number.tolist()], FLOATS),
            "config_id": pa.repeat("", n),
            "data": pa.ListArray.from_arrays(ends, values),
        }
    )


def write(path: str, table: pa.Table, **options: Any) -> None:
    folder = Path(path, "machine=m")
    folder.mkdir(parents=True)
    Path(path, "dataset.json").write_text(json.dumps({"schema_version": "0.2.0", "name": "plant"}))
    (folder / "machine.json").write_text(json.dumps({"machine": {"id": "m"}}))
    pq.write_table(table, folder / "waves.parquet", **options)


def changed(table: pa.Table, **columns: Any) -> pa.Table:
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})


def main() -> None:
    small = waves(200, 300, 1)
    deltas = {"t": "DELTA_BINARY_PACKED", "n_samples": "DELTA_BINARY_PACKED", "point_id": "DELTA_BYTE_ARRAY"}
    encodings = {**deltas, "unit": "DELTA_LENGTH_BYTE_ARRAY", DATA: "BYTE_STREAM_SPLIT"}
    pages = {"data_page_size": 2000, "write_batch_size": 37}
    for codec in "none", "snappy", "gzip", "zstd", "brotli", "lz4":
        write(f"good/{codec}", small, compression=codec, row_group_size=70, dictionary_pagesize_limit=4000, **pages)
    write("good/v2", small, data_page_version="2.0", write_page_checksum=True, **pages)
    write("good/deltas", small, use_dictionary=False, column_encoding=encodings, **pages)
    write("good/single-rows", small, row_group_size=1, version="1.0", use_compliant_nested_type=False)
    write("good/other-types", changed(small, t=small["t"].cast(pa.timestamp("us", "UTC")), speed_hz=pa.nulls(200)))
    write("good/one-group", waves(25_000, 150, 2), use_dictionary=["point_id"], write_batch_size=1000)

    few = waves(4, 1, 3)
    lists, lengths = [[1.0], [2.0, 3.0], [4.0], [5.0]], pa.array([1, 2, 1, 1], pa.int32())
    few = changed(few, data=pa.array(lists, FLOATS), n_samples=lengths)
    for name, table in {
        "doubles": changed(few, data=[*lists[:2], [0.1], [5.0]]),
        "scalars": changed(few, data=few["sample_rate_hz"]),
        "text-time": changed(few, t=["a"] * 4),
        "nanoseconds": changed(few, t=few["t"].cast(pa.timestamp("ns"))),
        "no-unit": few.drop(["unit"]),
        "null-point": changed(few, point_id=["a", "b", None, "c"]),
        "no-time": few.drop(["t", "snap_t"]),
        "no-rate": changed(few, sample_rate_hz=np.zeros(4, np.float32)),
        "too-long": changed(few, n_samples=np.array([1, 2, 1, 2**31 - 1], np.int32)),
        "swapped": changed(few, n_samples=np.array([1, 1, 2, 1], np.int32)),
        "empty": changed(few, data=pa.array([*lists[:3], []], FLOATS)),
        "null-sample": changed(few, data=pa.array([[1.0], [2.0, None], [4.0], [5.0]], FLOATS)),
        "twice": pa.concat_tables([few, few.slice(1, 1)]),
        "no-rows": few.slice(0, 0),
    }.items():
        write(f"bad/{name}", table)


if __name__ == "__main__":
    main()
