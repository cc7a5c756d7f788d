"""Times compression with an error bound in turns with ADIOS2's zfp, and prints a Markdown table.

One rank writes each field through Python, to the page cache. The time is from open to close.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import adios2
import numpy as np

import sheaf

SHEAF = Path(__file__).resolve().parents[2] / "bin/sheaf"


def fields(scratch: str) -> Iterator[tuple[str, Any]]:
    """Yields each field's name and its steps."""
    z, y, x = np.ix_(*(np.linspace(0, 1, n) for n in (64, 128, 128)))
    waves = [np.sin(7 * x + t) * np.cos(5 * y - t) * np.sin(3 * z + 1) + np.cos(4 * x * y + z + t) for t in range(4)]
    yield "smooth", 300 + 20 * np.array(waves)
    yield "smooth, around 0", np.array(waves)
    for size, steps in (128, 20), (1024, 4):
        flags = ["--ranks=1", f"--size={size}", f"--steps={steps}", "--force", "-o", scratch]
        subprocess.run([SHEAF, "demo", *flags], check=True, capture_output=True)
        with sheaf.Reader(f"{scratch}/heat.bp") as r:
            yield f"demo, {size} x {size}", r["T"][:]


def write_sheaf(path: Path, steps: Any, tolerance: float, level: int) -> None:
    with sheaf.Writer(path, files=1) as w:
        w.compress("T", level, tolerance=tolerance)
        for values in steps:
            with w.step() as s:
                s.put("T", values, values.shape)


def write_zfp(path: Path, steps: Any, tolerance: float, _level: int) -> None:
    shape, zfp = list(steps.shape[1:]), [("zfp", {"accuracy": str(tolerance)})]
    with adios2.Stream(str(path), "w") as stream:
        for step in stream.steps(len(steps)):
            first = step.current_step() == 0
            stream.write("T", steps[step.current_step()], shape, [0] * len(shape), shape, zfp if first else None)


def measure(writer: Any, steps: Any, tolerance: float, level: int) -> tuple[float, float, float]:
    """Returns the seconds, the ratio and the greatest error."""
    with tempfile.TemporaryDirectory(prefix="sheaf-bounded-") as folder:
        path = Path(folder, "out.bp")
        start = time.perf_counter()
        writer(path, steps, tolerance, level)
        seconds = time.perf_counter() - start
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
        with sheaf.Reader(path) as r:
            error = float(np.abs(r["T"][:] - steps).max())
    if error > tolerance:
        raise SystemExit(f"{writer.__name__} has an error of {error}, and the tolerance is {tolerance}")
    return seconds, steps.nbytes / size, error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--level", type=int, default=1)
    parser.add_argument("--tolerances", type=float, nargs="+", default=[1e-2, 1e-3, 1e-4])
    args = parser.parse_args()
    print("| field | tolerance | ratio | zfp's | greatest error | zfp's | ms | zfp's | speed, relative to zfp |")
    print("|---|" + "--:|" * 8)
    with tempfile.TemporaryDirectory(prefix="sheaf-bounded-") as scratch:
        for name, steps in fields(scratch):
            for tolerance in args.tolerances:
                writers = write_sheaf, write_zfp
                runs = [[measure(w, steps, tolerance, args.level) for w in writers] for _ in range(args.repeats)]
                ours, zfp = ([statistics.median(f) for f in zip(*own)] for own in zip(*runs))
                sizes = f"{ours[1]:.1f} | {zfp[1]:.1f} | {ours[2]:.1e} | {zfp[2]:.1e}"
                times = f"{1000 * ours[0]:.1f} | {1000 * zfp[0]:.1f} | {zfp[0] / ours[0]:.1f}"
                print(f"| {name} | {tolerance:g} | {sizes} | {times} |", flush=True)
    print(f"\nMedians of {args.repeats} at level {args.level}, on {len(os.sched_getaffinity(0))} cores.")


if __name__ == "__main__":
    main()
