"""Writes a VibFrame folder of invented signals: make_vibframe.py FOLDER [--mib 2048] [--shorter 10].

Each of 12 machines has 3 points, with a waveform and a spectrum at each in every snapshot, and 84 descriptors
in its catalog. The Parquet files are as pyarrow writes them by default. It prints the bytes of the samples.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

POINTS = ("DE_H", "DE_V", "NDE_A")
SAMPLES, LINES = 4096, 1600
START, PERIOD = 1_767_225_600_000_000, 600_000_000
GROUP_BYTES = 32 << 20
ROLES = {"BPFO": 3.58, "BPFI": 5.42, "BSF": 2.32, "FTF": 0.4, "GMF": 17.0}


def catalog() -> list[dict[str, Any]]:
    spectral: dict[str, dict[str, Any]] = {
        "vel_overall_rms": {"statistic": "spectrum_rms"},
        "spectrum_max": {"statistic": "spectrum_max", "detector": "peak"},
        "sidebands_GMF": {"statistic": "sideband_rms", "frequency_role": "GMF", "modulator": "1X", "n_sidebands": 3},
    }
    band = {"statistic": "spectrum_rms", "band_type": "single"}
    for low, high in (2, 10), (10, 100), (100, 250), (250, 500), (500, 1000), (10, 1000):
        spectral[f"band_{low}_{high}_hz"] = {**band, "band_low_hz": low, "band_high_hz": high}
    for order in 1, 2, 3, 4, 5:
        spectral[f"peak_{order}X"] = {"statistic": "peak_amplitude", "frequency_role": "1X", "harmonic_orders": [order]}
        spectral[f"band_{order}X"] = {**band, "band_low_order": order - 0.5, "band_high_order": order + 0.5}
    for role in "1X", "BPFO", "BPFI", "BSF", "FTF":
        family = {"frequency_role": role, "harmonic_orders": [1, 2, 3, 4, 5]}
        spectral[f"harmonics_{role}"] = {"statistic": "harmonic_rms", **family}
    resonance = {"band_type": "single", "band_low_hz": 960, "band_high_hz": 2240}
    temporal: dict[str, dict[str, Any]] = {
        "acc_true_peak": {"statistic": "true_peak"},
        "acc_skewness": {"statistic": "skewness"},
        "env_overall_rms": {"statistic": "envelope_rms", **resonance},
        "env_BPFO": {"statistic": "envelope_harmonic_rms", "frequency_role": "BPFO", **resonance},
    }
    modes = ("VEL_1K", "velocity", "C16", spectral), ("ACC_5K", "acceleration", "K40", temporal)
    return [
        {"metric_id": f"{name}__{point}", "name": name, "config_id": "", "point_id": point, "proc_mode_id": mode}
        | {"signal_family": family, "unit": unit, "band_type": "none", **fields}
        for mode, family, unit, metrics in modes
        for name, fields in metrics.items()
        for point in POINTS
    ]


def rows(numbers: Any, waves: bool, length: int, random: np.random.Generator) -> pa.Table:
    n, snap_t = len(numbers), START + PERIOD * (numbers // len(POINTS))
    values = random.random(n * length, np.float32) - np.float32(0.5 if waves else 0)
    same: dict[str, Any] = {"config_id": ""}
    if waves:
        same |= {"proc_mode_id": "ACC_5K", "unit": "K40", "signal_family": "acceleration"}
        same |= {"sample_rate_hz": np.float32(5120), "n_samples": np.int32(length)}
    else:
        same |= {"proc_mode_id": "VEL_1K", "unit": "C16", "signal_family": "velocity", "window": "hann"}
        same |= {"fmin_hz": np.float32(0), "fmax_hz": np.float32(1000), "lines": np.int32(length)}
        same |= {"spectrum_detector": "rms", "power": False}
    return pa.table(
        {
            "t": snap_t + 12_500 * (numbers % len(POINTS)),
            "snap_t": snap_t,
            "point_id": pa.array(POINTS).take(numbers % len(POINTS)),
            **{name: pa.repeat(value, n) for name, value in same.items()},
            "speed_hz": 24 + random.random(n, np.float32),
            "data": pa.ListArray.from_arrays(np.arange(n + 1, dtype=np.int32) * length, values),
        }
    )


def write_table(path: Path, snapshots: int, length: int, shuffle: bool, random: np.random.Generator) -> None:
    count, step, waves = snapshots * len(POINTS), GROUP_BYTES // (4 * length), path.stem == "waves"
    numbers = random.permutation(count) if shuffle else np.arange(count)
    with pq.ParquetWriter(path, rows(numbers[:1], waves, length, random).schema) as writer:
        for first in range(0, count, step):
            writer.write_table(rows(numbers[first : first + step], waves, length, random))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mib", type=float, default=2048, help="the size of the samples")
    parser.add_argument("--shorter", type=int, default=1, help="so many times the snapshots, in the same size")
    parser.add_argument("--machines", type=int, default=12)
    parser.add_argument("--shuffle", action="store_true", help="rows in random order, not by time")
    args = parser.parse_args()
    lengths = {"waves": SAMPLES // args.shorter, "spectra": LINES // args.shorter}
    random, size = np.random.default_rng(1), 4 * len(POINTS) * args.machines
    snapshots = args.shorter * max(1, round(args.mib * 2**20 / (size * (SAMPLES + LINES))))
    args.folder.mkdir(parents=True)
    version = {"schema_version": "0.2.0"}
    (args.folder / "dataset.json").write_text(json.dumps({**version, "name": "bench", "generator": "make_vibframe"}))
    for name in (f"m{i:02}" for i in range(args.machines)):
        folder = args.folder / f"machine={name}"
        folder.mkdir()
        machine = {"id": name, "frequencies": [{"role": role, "order": order} for role, order in ROLES.items()]}
        points = [{"id": point} for point in POINTS]
        (folder / "machine.json").write_text(json.dumps({**version, "machine": machine, "points": points}))
        (folder / "metric_catalog.json").write_text(json.dumps({**version, "metrics": catalog()}))
        for table, length in lengths.items():
            write_table(folder / f"{table}.parquet", snapshots, length, args.shuffle, random)
    print(size * snapshots * sum(lengths.values()))


if __name__ == "__main__":
    main()
