"""Times Sheaf and its peers in turns, and prints the medians in Markdown. Each run goes to stderr."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import features
import timeseries
import vibration
from measure import Failure, Figures, execute, measure
from packing import PACKINGS
from programs import fits


class Comparison(NamedTuple):
    workload: str
    sheaf: str
    peers: list[str]


TABLE = {
    name: Comparison(workload, sheaf, peers.split())
    for name, workload, sheaf, peers in [
        ("bulk", "bulk", "sheaf", "bp4 bp5 raw-fpp"),
        ("bulk-single", "bulk", "sheaf-single", "adios1 phdf5 raw sheaf"),
        ("bulk-zstd", "bulk", "sheaf-zstd", "sheaf"),
        ("bulk-c", "bulk", "sheaf-c", "sheaf"),
        ("bulk-adios2", "bulk", "sheaf-adios2", "bp5-2.10 bp5"),
        ("bulk-adios2-default", "bulk", "sheaf-adios2-default", "bp5-default"),
        ("overlap", "overlap", "sheaf-async", "bp5-async bp5 sheaf"),
        ("small", "small", "sheaf", "bp4 bp5 phdf5 raw-fpp"),
        ("small-async", "small", "sheaf-async", "bp5"),
        ("durable", "durable", "sheaf", "bp4 bp5 raw-direct raw-fpp-direct"),
        ("wide", "wide", "sheaf", "adios1 bp4 bp5 phdf5 raw-fpp"),
        ("read", "read", "sheaf", "adios1 bp3 bp4 bp5 phdf5 raw"),
        ("slice", "slice", "sheaf", "adios1 bp3 bp4 bp5 phdf5 raw"),
        # Unbuffered, ADIOS 1 and BP3 rewrite their whole index every step.
        ("open", "open", "sheaf", "adios1-buffered bp3-buffered bp4 bp5 phdf5"),
        *((f"{name}-bp5", name, "sheaf-bp5", "bp5") for name in ("read", "slice", "open")),
        ("export", "export", "sheaf", "reorganize bp2h5 cp"),
        ("export-gzip", "export-gzip", "sheaf", "h5py"),
        ("export-link", "export-link", "sheaf", ""),
        ("copy-ranks", "copy", "sheaf-ranks", "cp"),
        *((name, name, "sheaf", "cp cp-serial") for name in ("copy", "copy-small", "diff", "diff-close")),
        *((name, name, "sheaf", "pandas") for name in timeseries.WORKLOADS),
        *((name, name, "sheaf", "pyarrow") for name in vibration.IMPORTS),
        *((name, name, "sheaf", "numpy") for name in features.WORKLOADS),
        *((name, name, "sheaf", "soundfile") for name in PACKINGS),
    ]
}


def hardware(folder: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = execute(["df", "--output=fstype", folder])[0].split()[-1]
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return f"{cores}, {gib:.0f} GiB of memory, {system}, Linux {platform.release()}"


def report(table: dict[str, Comparison], results: dict[tuple[str, str], list[Figures]]) -> None:
    print("| comparison | program | seconds | least | most | Sheaf's speed, relative to it | peak MiB | file MiB |")
    print("|---|---|" + "--:|" * 6)
    for name, (workload, sheaf, peers) in table.items():
        ours = None
        for peer in [sheaf, *peers]:
            runs, label = results[workload, peer], ""
            if peer == sheaf:
                label = f"{name}, time blocked" if workload == "overlap" else name
            if not runs:
                print(f"| {label} | {peer} | failed |" + " |" * 5)
                continue
            times = [run.blocked_seconds if workload == "overlap" else run.seconds for run in runs]
            seconds = statistics.median(times)
            ratio = f"{seconds / ours:.2f}" if ours else ""
            if peer == sheaf:
                ours = seconds
            peak = statistics.median(run.peak_rss_mb for run in runs)
            size = statistics.median(run.file_bytes for run in runs) / 2**20
            spread = f"{seconds:.3g} | {min(times):.3g} | {max(times):.3g}"
            print(f"| {label} | {peer} | {spread} | {ratio} | {peak:.0f} | {size:.1f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="COMPARISON", help=f"of {', '.join(TABLE)}; by default all")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each program (default 5)")
    parser.add_argument("--peers", help="compare with these instead, such as bp5,raw-fpp; programs.py has them all")
    parser.add_argument("--scale", type=float, default=1, help="as for sheaf bench")
    parser.add_argument("--dir", type=Path, default=Path(tempfile.gettempdir()), help="where to write")
    parser.add_argument("--cold", action="store_true", help="skip the memory warm-up")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in TABLE]:
        parser.error(f"there is no comparison {unknown[0]}: there are {', '.join(TABLE)}")
    if args.repeats < 1 or not 0 < args.scale <= 1e4:
        parser.error("--repeats must be at least 1, and --scale above 0 and at most 10000")
    table = {name: TABLE[name] for name in args.names or TABLE}
    if args.peers:
        chosen = args.peers.split(",")
        if idle := [peer for peer in chosen if not any(fits(row.workload, peer) for row in table.values())]:
            parser.error(f"no peer {idle[0]} runs {', '.join(table)}")
        for name, row in table.items():
            table[name] = row._replace(peers=[p for p in chosen if p != row.sheaf and fits(row.workload, p)])
    args.dir.mkdir(parents=True, exist_ok=True)

    results: dict[tuple[str, str], list[Figures]] = {
        (row.workload, peer): [] for row in table.values() for peer in [row.sheaf, *row.peers]
    }
    load, failures = os.getloadavg()[0], 0
    for repeat in range(args.repeats):
        # Back and forth, so that no program always has the same forerunner.
        for workload, peer in reversed(results) if repeat % 2 else results:
            try:
                if workload in features.WORKLOADS:
                    figures = features.measure_features(workload, peer, args.dir, args.scale, args.cold)
                elif workload in timeseries.WORKLOADS:
                    figures = timeseries.measure_audata(workload, peer, args.dir, args.scale)
                elif workload in vibration.IMPORTS:
                    figures = vibration.measure_import(workload, peer, args.dir, args.scale, args.cold)
                else:
                    figures = measure(workload, peer, args.dir, args.scale, args.cold)
            except Failure as failure:
                print(f"{workload} failed with {peer}: {failure}", file=sys.stderr)
                failures += 1
                continue
            print(json.dumps({"workload": workload, "peer": peer, **figures._asdict()}), file=sys.stderr)
            results[workload, peer].append(figures)
    report(table, results)
    method = f"Medians of {args.repeats} at scale {args.scale:g}{', cold' if args.cold else ''}"
    print(f"\n{method}, on {hardware(args.dir)}. The load average was {load:.1f} at the start.")
    if failures:
        print(f"Runs that failed, and are left out: {failures}.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
