"""What "sheaf matrix" does, with pandas, SciPy and AnnData. Each mode prints its own figures as JSON."""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import scipy.sparse

ROWS, COLS = 200_000, 100_000


def generate(target: Path, entries: int) -> dict[str, object]:
    """Draws ranks with weight 1/rank until so many pairs are distinct. Returns labels to fetch."""
    rng = np.random.default_rng(1)

    def draw(n: int) -> np.ndarray:
        weights: np.ndarray = np.cumsum(1 / np.arange(1, n + 1))
        ranks: np.ndarray = np.asarray(np.searchsorted(weights, rng.random(entries) * weights[-1]))
        return ranks

    pairs: np.ndarray = np.empty(0, np.int64)
    while len(pairs) < entries:
        pairs = pd.unique(np.concatenate([pairs, draw(ROWS) * COLS + draw(COLS)]))
    rows = rng.permutation(ROWS)[pairs[:entries] // COLS]
    cols = rng.permutation(COLS)[pairs[:entries] % COLS]
    with open(target, "w") as out:
        triples = zip(rows.tolist(), cols.tolist(), rng.integers(1, 10, entries).tolist(), strict=True)
        out.writelines(f"doc{row:06}\tword{col:05}\t{value}\n" for row, col, value in triples)
    return {
        "rows": ",".join(f"doc{row:06}" for row in rng.choice(np.unique(rows), 50, replace=False)),
        "cols": ",".join(f"word{col:05}" for col in rng.choice(np.unique(cols), 50, replace=False)),
    }


def build(source: Path, target: Path) -> dict[str, object]:
    """The time leaves out Python's start and its imports."""
    began = time.perf_counter()
    frame = pd.read_csv(source, sep="\t", names=["row", "col", "value"], engine="pyarrow")
    rows, row_labels = pd.factorize(frame["row"], sort=True)
    cols, col_labels = pd.factorize(frame["col"], sort=True)
    x = scipy.sparse.csr_matrix((frame["value"].to_numpy(np.float32), (rows, cols)))
    obs, var = (pd.DataFrame(index=pd.Index(labels, dtype=object)) for labels in (row_labels, col_labels))
    anndata.AnnData(x, obs=obs, var=var).write_h5ad(target)
    return {"seconds": time.perf_counter() - began}


Fetch = Callable[[str], Any]


def timed(opening: float, rows: str, cols: str, row: Fetch, col: Fetch, add: Callable[[Any], Any]) -> dict[str, object]:
    """Fetches each row and column once, from a file whose open began at a time."""
    figures, total = {"open": (time.perf_counter() - opening) * 1e3}, 0.0
    for name, labels, line_of in ("row", rows, row), ("col", cols, col):
        times = []
        for label in labels.split(","):
            began = time.perf_counter()
            line = line_of(label)
            times.append((time.perf_counter() - began) * 1e3)
            total += float(add(line))
        figures[name], figures["first " + name] = statistics.median(times), times[0]
    return {**figures, "sum": total}


def fetch(source: Path, rows: str, cols: str) -> dict[str, object]:
    began = time.perf_counter()
    data = anndata.read_h5ad(source, backed="r")
    down, across = data.obs_names.get_loc, data.var_names.get_loc
    return timed(began, rows, cols, lambda r: data.X[down(r)], lambda c: data.X[:, across(c)], lambda line: line.sum())


def fetch_with_sheaf(source: Path, rows: str, cols: str) -> dict[str, object]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bindings/python"))
    import sheaf.matrix

    began = time.perf_counter()
    m = sheaf.matrix.open(source)
    return timed(began, rows, cols, m.row, m.col, lambda pairs: sum(value for _, value in pairs))


if __name__ == "__main__":
    mode, path, *rest = sys.argv[1:]
    if mode == "generate":
        result = generate(Path(path), int(rest[0]))
    elif mode == "build":
        result = build(Path(path), Path(rest[0]))
    else:
        result = (fetch if mode == "fetch" else fetch_with_sheaf)(Path(path), *rest)
    print(json.dumps(result))
