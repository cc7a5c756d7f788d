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
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import features
import timeseries
import vibration
from measure import Failure, Figures, Inputs, execute, measure
from packing import PACKINGS
from programs import WORKLOADS, WRITING, fits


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
        ("overlap-fortran", "overlap", "sheaf-fortran-async", "bp5-async sheaf-async"),
        ("small", "small", "sheaf", "bp4 bp5 phdf5 raw-fpp"),
        ("small-async", "small", "sheaf-async", "bp5"),
        ("small-c", "small", "sheaf-c", "bp5 sheaf"),
        ("small-c-async", "small", "sheaf-c-async", "bp5 sheaf-async"),
        ("small-fortran", "small", "sheaf-fortran", "bp5 sheaf"),
        ("small-fortran-async", "small", "sheaf-fortran-async", "bp5 sheaf-async"),
        ("python", "python", "sheaf-python", "bp5-python bp5-python-engine"),
        ("python-async", "python", "sheaf-python-async", "bp5-python bp5-python-engine"),
        ("ghosts", "ghosts", "sheaf", "bp4 bp5 phdf5"),
        ("checkpoint", "checkpoint", "sheaf", "bp4 bp5 phdf5"),
        ("durable", "durable", "sheaf", "bp4 bp5 raw-direct raw-fpp-direct"),
        ("wide", "wide", "sheaf", "adios1 bp4 bp5 phdf5 raw-fpp"),
        ("read", "read", "sheaf", "adios1 bp3 bp4 bp5 phdf5 raw"),
        ("read-cold", "read-cold", "sheaf", "bp5 phdf5 raw"),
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


# The runs of one set, by workload and program.
Results = dict[tuple[str, str], list[Figures]]


def span(values: list[float], form: str) -> str:
    """Returns the least and the greatest value, or one if they look the same."""
    return " to ".join(dict.fromkeys(format(value, form) for value in sorted(values)[:1] + sorted(values)[-1:]))


def report(table: dict[str, Comparison], sets: list[Results]) -> None:
    """Prints the range of the sets' medians. A ratio is taken within each set."""
    print("| comparison | program | seconds | single runs | Sheaf's speed, relative to it | peak MiB | file MiB |")
    print("|---|---|" + "--:|" * 5)
    for name, (workload, sheaf, peers) in table.items():
        seconds = attrgetter("blocked_seconds" if workload == "overlap" else "seconds")
        ours: list[float | None] = []
        for peer in [sheaf, *peers]:
            by_set, label = [results[workload, peer] for results in sets], ""
            medians = [statistics.median(map(seconds, runs)) if runs else None for runs in by_set]
            ratios = [theirs / our for our, theirs in zip(ours, medians) if our and theirs]
            if peer == sheaf:
                ours, label = medians, f"{name}, time blocked" if workload == "overlap" else name
            runs = [run for runs in by_set for run in runs]
            if not runs:
                print(f"| {label} | {peer} | failed |" + " |" * 4)
                continue
            times = f"{span([m for m in medians if m], '.3g')} | {span([seconds(run) for run in runs], '.3g')}"
            peak = statistics.median(run.peak_rss_mb for run in runs)
            size = statistics.median(run.file_bytes for run in runs) / 2**20
            print(f"| {label} | {peer} | {times} | {span(ratios, '.2f')} | {peak:.0f} | {size:.1f} |")


def run_once(workload: str, peer: str, args: argparse.Namespace, inputs: Inputs) -> Figures:
    if workload in features.WORKLOADS:
        return features.measure_features(workload, peer, args.dir, args.scale, args.cold)
    if workload in timeseries.WORKLOADS:
        return timeseries.measure_audata(workload, peer, args.dir, args.scale)
    if workload in vibration.IMPORTS:
        return vibration.measure_import(workload, peer, args.dir, args.scale, args.cold)
    return measure(workload, peer, args.dir, args.scale, args.cold, inputs)


def run_set(table: dict[str, Comparison], args: argparse.Namespace, inputs: Inputs) -> Results:
    """Runs one workload after another, and its programs in turns. A run that fails is left out."""
    results: Results = {(row.workload, peer): [] for row in table.values() for peer in [row.sheaf, *row.peers]}
    for workload in dict.fromkeys(row.workload for row in table.values()):
        if workload not in WORKLOADS or WORKLOADS[workload][1] in WRITING:
            inputs.clear()  # they would crowd the page cache
        peers = [peer for its_workload, peer in results if its_workload == workload]
        for repeat in range(args.repeats):
            # Back and forth, so that no program always has the same forerunner.
            for peer in reversed(peers) if repeat % 2 else peers:
                try:
                    figures = run_once(workload, peer, args, inputs)
                except Failure as failure:
                    print(f"{workload} failed with {peer}: {failure}", file=sys.stderr)
                    continue
                print(json.dumps({"workload": workload, "peer": peer, **figures._asdict()}), file=sys.stderr)
                results[workload, peer].append(figures)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="COMPARISON", help=f"of {', '.join(TABLE)}; by default all")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each program in a set (default 5)")
    parser.add_argument("--sets", type=int, default=1, help="give the range of so many sets' medians (default 1)")
    parser.add_argument("--peers", help="compare with these instead, such as bp5,raw-fpp; programs.py has them all")
    parser.add_argument("--scale", type=float, default=1, help="as for sheaf bench")
    parser.add_argument("--dir", type=Path, default=Path(tempfile.gettempdir()), help="where to write")
    parser.add_argument("--cold", action="store_true", help="skip the memory warm-up")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in TABLE]:
        parser.error(f"there is no comparison {unknown[0]}: there are {', '.join(TABLE)}")
    if min(args.repeats, args.sets) < 1 or not 0 < args.scale <= 1e4:
        parser.error("--repeats and --sets must be at least 1, and --scale above 0 and at most 10000")
    table = {name: TABLE[name] for name in args.names or TABLE}
    if args.peers:
        chosen = args.peers.split(",")
        if idle := [peer for peer in chosen if not any(fits(row.workload, peer) for row in table.values())]:
            parser.error(f"no peer {idle[0]} runs {', '.join(table)}")
        for name, row in table.items():
            table[name] = row._replace(peers=[p for p in chosen if p != row.sheaf and fits(row.workload, p)])
    args.dir.mkdir(parents=True, exist_ok=True)

    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="sheaf-inputs-", dir=args.dir) as folder:
        inputs = Inputs(Path(folder))
        sets = [run_set(table, args, inputs) for _ in range(args.sets)]
    report(table, sets)
    failures = sum(args.repeats - len(runs) for results in sets for runs in results.values())
    method = f"Medians of {args.repeats}{f' in each of {args.sets} sets,' if args.sets > 1 else ''}"
    method += f" at scale {args.scale:g}{', cold' if args.cold else ''}"
    print(f"\n{method}, on {hardware(args.dir)}. The load average was {load:.1f} at the start.")
    if failures:
        print(f"Runs that failed, and are left out: {failures}.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
