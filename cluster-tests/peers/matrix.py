"""Times the labelled matrix in turns with pandas, SciPy and AnnData, and prints a Markdown table."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from measure import Failure, execute, warm_up
from programs import HERE, SHEAF

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEER: list[object] = [
    os.environ.get("SHEAF_ANNDATA_PYTHON") or CACHE / "sheaf/anndata/bin/python",
    HERE / "matrix_anndata.py",
]
SHEAVES = {"Sheaf": [], "rows only": ["--directions", "rows"], "gzip 4": ["--gzip", "4"]}
COLUMNS = ["build s", "peak MiB", "file MB", "open", "row", "col", "first row", "first col"]


def figures_of(output: str) -> Any:
    return json.loads(output.splitlines()[-1])


def build(source: Path, target: Path, flags: list[str] | None) -> dict[str, float]:
    """Without flags it is the peer's turn. Neither syncs."""
    target.unlink(missing_ok=True)
    warm_up(1 << 30)
    if flags is None:
        output, _, peak = execute([*PEER, "build", source, target])
        seconds = figures_of(output)["seconds"]
    else:
        command = [SHEAF, "matrix", "build", source, "-o", target, "--dtype", "float32", "--no-sync", *flags]
        _, seconds, peak = execute(command)
    return {"build s": seconds, "peak MiB": peak, "file MB": target.stat().st_size / 1e6}


def tenfold(source: Path, target: Path) -> None:
    """Repeats the matrix five times down and twice across, with other labels."""
    with open(target, "wb") as out:
        for tile in range(10):
            with open(source, "rb") as lines:
                while text := b"".join(lines.readlines(1 << 20)):
                    out.write(text.replace(b"doc", b"do%d" % (tile // 2)).replace(b"word", b"wor%d" % (tile % 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--entries", type=int, default=5_000_000)
    args = parser.parse_args()
    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="sheaf-matrix-") as scratch:
        source, large = Path(scratch, "triples.tsv"), Path(scratch, "large.tsv")
        ours, theirs = Path(scratch, "out.h5"), Path(scratch, "out.h5ad")
        wanted = figures_of(execute([*PEER, "generate", source, args.entries])[0])
        for _ in range(args.repeats):
            for name, flags in [*SHEAVES.items(), ("AnnData", None)]:
                target = theirs if flags is None else ours
                built = build(source, target, flags)
                fetcher: list[object] = [*PEER, "fetch"] if flags is None else [SHEAF.with_name("matrix-fetch")]
                runs[name].append(built | figures_of(execute([*fetcher, target, wanted["rows"], wanted["cols"]])[0]))
                if name == "Sheaf":
                    from_python = execute([*PEER, "fetch-with-sheaf", target, wanted["rows"], wanted["cols"]])
                    runs["from Python"].append(figures_of(from_python[0]))
        if len({run["sum"] for some in runs.values() for run in some}) != 1:
            raise Failure("the programs fetched different values")
        tenfold(source, large)
        runs["ten times the entries"].append(build(large, ours, []))
        execute([SHEAF, "matrix", "info", ours, "--validate"])
    print("| |", " | ".join(name if " s" in name or " M" in name else name + " ms" for name in COLUMNS), "|")
    print("|---|" + "--:|" * len(COLUMNS))
    for name, some in runs.items():
        cells = (f"{statistics.median(run[key] for run in some):.3g}" if key in some[0] else "" for key in COLUMNS)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
