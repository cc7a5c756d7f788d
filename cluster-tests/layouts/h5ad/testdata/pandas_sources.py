"""Writes the source of the fixture again as pandas would, into a folder for each case.

pandas_sources.py FIXTURE
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

Change = Callable[[Any], Any]
SOURCE = Path(sys.argv[1], "source")


def write(name: str, signals: Change, labels: Change | None = None, by: tuple[str, ...] = (), **options: Any) -> None:
    """Changes each table, and partitions it by those of the columns that it has."""
    shutil.copytree(SOURCE, name)
    for path in sorted(Path(name).rglob("*.parquet")):
        change = labels if "evaluation" in path.parts else None if path.stem == "trends" else signals
        if change is None:
            continue
        frame = change(pq.ParquetFile(path).read().to_pandas())
        keys = [key for key in by if key in frame]
        path.unlink()
        if keys:
            partition(frame, path, keys)
        else:
            frame.to_parquet(path, **options)


def partition(frame: Any, path: Path, keys: list[str]) -> None:
    """Does what partition_cols does, without the module pyarrow.dataset."""
    for values, rows in frame.groupby(keys, dropna=False):
        texts = ("__HIVE_DEFAULT_PARTITION__" if pd.isna(value) else value for value in values)
        folder = path.joinpath(*(f"{key}={text}" for key, text in zip(keys, texts, strict=True)))
        folder.mkdir(parents=True)
        rows.drop(columns=keys).to_parquet(folder / "part-0.parquet", index=False)


def times(convert: Change) -> Change:
    return lambda frame: frame.assign(**{c: convert(frame[c]) for c in ("t", "snap_t") if c in frame})


def stamps(unit: str, zone: str | None = None) -> Change:
    def convert(micros: Any) -> Any:
        return pd.to_datetime(micros, unit="us", utc=True).dt.as_unit(unit).dt.tz_convert(zone)

    return times(convert)


def whole_seconds(frame: Any) -> Any:
    return times(lambda t: t // 10**6 * 10**6)(frame)


def scaled(numerator: int, denominator: int = 1) -> Change:
    return times(lambda t: t.astype("Int64") * numerator // denominator)


def from_records(frame: Any) -> Any:
    """Has the types that pandas infers from Python's numbers and lists."""
    lists = {c: [None if v is None else v.tolist() for v in frame[c]] for c in frame if c.startswith(("data", "tacho"))}
    numbers = {c: frame[c].astype("float64") for c in frame.select_dtypes("float32")}
    return frame.assign(**lists, **numbers, n_samples=[len(v) for v in frame["data"]])


def samples(convert: Change) -> Change:
    return lambda frame: frame.assign(data=[convert(v) for v in frame["data"]])


def close_rates(frame: Any) -> Any:
    """Has two rates that are one as float32, and speeds that float32 rounds."""
    rates = np.where(np.arange(len(frame)) == 0, 2560.1, 2560.1 + 1e-9)
    return frame.assign(sample_rate_hz=rates, speed_hz=24.83)


def nanoseconds_later(step: Change) -> Change:
    return lambda frame: times(lambda t: t + pd.to_timedelta(step(np.arange(len(t))), unit="ns"))(stamps("ns")(frame))


def main() -> None:
    for name, change in {
        "ns": stamps("ns"),
        "oslo": stamps("us", "Europe/Oslo"),
        "bare-ns": scaled(1000),
        "float-us": times(lambda t: t.astype("float64")),
        "float-s": times(lambda t: t / 1e6),
        "fine": nanoseconds_later(lambda row: 0 * row + 999),
        "1970": lambda frame: stamps("us")(times(lambda t: t - 1_767_225_000_000_000)(frame)),
    }.items():
        write(name, change, change)
    write("int96", stamps("ns"), stamps("ns"), use_deprecated_int96_timestamps=True)
    write("seconds", whole_seconds)
    write("s", lambda frame: stamps("s")(whole_seconds(frame)), stamps("ms"))
    write("bare-s", scaled(1, 10**6), scaled(1, 10**6))
    write("bare-ms", lambda frame: scaled(1, 1000)(whole_seconds(frame)), scaled(1, 1000))
    write("mixed", scaled(1000), scaled(1, 1000))
    write("merging", nanoseconds_later(lambda row: row))
    write("records", from_records)
    write("plain", from_records, use_dictionary=False)
    write("narrow", lambda frame: frame.assign(config_id=np.nan, n_samples=frame["data"].map(len).astype("uint16")))
    write("whole-rates", lambda frame: frame.astype({c: "int64" for c in ("sample_rate_hz", "fmax_hz") if c in frame}))
    write("doubles", samples(lambda v: v.astype("float64") * (1 + 1e-12)))
    write("huge", samples(lambda v: v.astype("float64") * 1e60))
    write("counts", samples(lambda v: (v * 100).astype("int16")))
    write("close-rates", close_rates)
    write("parts", from_records, lambda frame: frame, by=("point_id", "machine_id", "sample_rate_hz", "lines", "power"))
    write("by-time", lambda frame: frame.assign(day=np.arange(len(frame)) % 3), by=("day",))
    for stray in "machine=fan-02/waves.parquet/_SUCCESS", "machine=fan-02/waves2.parquet", "analysis/a/b.txt":
        Path("parts", stray).parent.mkdir(parents=True, exist_ok=True)
        Path("parts", stray).touch()
    shutil.make_archive("parts", "zip", "parts")
    shutil.copytree("parts", "unfinished")
    Path("unfinished/machine=fan-02/waves.parquet/_temporary").mkdir()
    Path("unfinished/machine=fan-02/waves.parquet/_temporary/part-0.parquet").touch()


if __name__ == "__main__":
    main()
