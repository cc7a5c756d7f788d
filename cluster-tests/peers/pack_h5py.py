"""pack_h5py.py CONFIG OUT PARTITIONS WORKERS SYNC: what a Python user writes to get h5pack's layout.

It takes the benchmark's three parsers. Like Sheaf, it checks every file before it writes
any, and ends with the checksums. It holds 64 rows of audio at a time.
"""

from __future__ import annotations

import hashlib
import os
import sys
import time
from multiprocessing import Pool
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import soundfile
import yaml  # type: ignore[import-untyped, unused-ignore]

BATCH = 64
STAMPS = {"producer": "h5pack 1.3.0+script", "creation_date": time.strftime("%Y-%m-%d %H:%M:%S")}


def header(path: str) -> tuple[int, int, int, str]:
    with soundfile.SoundFile(path) as sound:
        return sound.samplerate, sound.channels, sound.frames, sound.subtype


def finish(path: Path, sync: bool) -> str:
    with open(path, "rb") as file:
        if sync:
            os.fsync(file)
        return f"{path.name}\t{hashlib.file_digest(file, 'sha256').hexdigest()}\n"


def write(path: Path, rows: pd.DataFrame, rate: int, frames: int, sync: bool) -> str:
    common = os.path.commonpath([os.path.dirname(name) for name in rows.file])
    with h5py.File(path, "w") as file:
        file.attrs.update(STAMPS)
        data = file.create_group("data")
        audio = data.create_dataset("audio", (len(rows), frames), "int16")
        audio.attrs.update(parser="as_audioint16", sample_rate=str(rate), num_channels=1)
        batch: np.ndarray = np.empty((BATCH, frames), "int16")
        names = list(rows.file)
        for first in range(0, len(names), BATCH):
            some = names[first : first + BATCH]
            for row, name in zip(batch, some, strict=False):
                with soundfile.SoundFile(name) as sound:
                    sound.read(out=row)
            audio[first : first + len(some)] = batch[: len(some)]
        data.create_dataset("audio__filepath", data=[n[len(common) + 1 :] for n in names], dtype=h5py.string_dtype())
        data.create_dataset("text", data=list(rows.text), dtype=h5py.string_dtype()).attrs["parser"] = "as_utf8str"
        data.create_dataset("score", data=rows.score.to_numpy("float32")).attrs["parser"] = "as_float32"
    return finish(path, sync)


def join(path: Path, parts: list[Path], bounds: list[int], sync: bool) -> str:
    with h5py.File(path, "w") as file, h5py.File(parts[0]) as first:
        file.attrs.update(STAMPS, source=", ".join(part.name for part in parts), is_virtual=True)
        for name, model in first["data"].items():
            layout = h5py.VirtualLayout((bounds[-1], *model.shape[1:]), model.dtype)
            for part, start, end in zip(parts, bounds, bounds[1:], strict=False):
                layout[start:end] = h5py.VirtualSource(part.name, f"data/{name}", (end - start, *model.shape[1:]))
            file.create_virtual_dataset(f"data/{name}", layout).attrs.update(model.attrs)
    return finish(path, sync)


def main(config: Path, out: Path, count: int, workers: int, sync: bool) -> None:
    rows = pd.read_csv(config.parent / yaml.safe_load(config.read_text())["datasets"]["bench"]["data"]["file"])
    if rows.isna().any(axis=None) or not np.isfinite(rows.score.to_numpy("float32")).all():
        sys.exit("a cell is empty, or out of range")
    rows["file"] = [os.path.join(config.parent, name) for name in rows.file]
    bounds = [*(i * (len(rows) // count) for i in range(count)), len(rows)]
    parts = [out.with_suffix(f".pt{i}.h5") for i in range(count)] if count > 1 else [out]
    pool = Pool(workers) if workers > 1 else None

    (rate, channels, frames, subtype), *others = set(pool.map(header, rows.file) if pool else map(header, rows.file))
    if others or channels != 1 or subtype != "PCM_16":
        sys.exit("the files differ, or are not 16-bit mono")
    jobs = [(part, rows[bounds[i] : bounds[i + 1]], rate, frames, sync) for i, part in enumerate(parts)]
    lines = pool.starmap(write, jobs) if pool else [write(*job) for job in jobs]
    if count > 1:
        lines.append(join(out, parts, bounds, sync))
    out.with_suffix(".sha256").write_text("".join(lines))
    if pool:
        pool.close()
        pool.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), sys.argv[5] == "1")
