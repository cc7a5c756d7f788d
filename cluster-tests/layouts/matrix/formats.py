"""Has Sheaf build matrices from what SciPy and pandas write, and judges its exports by their readers.

usage: formats.py SHEAF. It writes into the current folder.
"""

import gzip
import subprocess
import sys
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import pyarrow.parquet
import scipy.io
import scipy.sparse as sparse

SHEAF = sys.argv[1]
rng = np.random.default_rng(21)


def sheaf(arguments: str, ranks: int = 1) -> None:
    launcher = [SHEAF, "run", "-n", str(ranks), "--"] if ranks > 1 else []
    subprocess.run([*launcher, SHEAF, "matrix", *arguments.split(), "--force", "--no-sync"], check=True)


def expect(arguments: str, want: Any, rows: Any = None, cols: Any = None, ranks: int = 1) -> None:
    sheaf(f"build {arguments} -o m.h5", ranks)
    sheaf("export m.h5 m.h5ad")
    got = anndata.read_h5ad("m.h5ad")
    np.testing.assert_array_equal(got.X.toarray(), want, err_msg=arguments)
    for names, given in (got.obs_names, rows), (got.var_names, cols):
        wanted = range(1, len(names) + 1) if given is None else given
        assert list(names) == [str(label) for label in wanted], arguments


def counts(*shape: int) -> Any:
    return rng.integers(1, 9, shape) * (rng.random(shape) < 0.6)


def arrays() -> None:
    square = rng.normal(size=(400, 400)) * (rng.random((400, 400)) < 0.9)  # a triangle of it is more than a part
    for symmetry, array, ranks in [
        ("general", counts(3, 5).astype(np.uint32), 1),
        ("general", square[:, :250], 1),
        ("symmetric", square + square.T, 1),
        ("skew-symmetric", square - square.T, 3),
    ]:
        scipy.io.mmwrite("a.mtx", array, symmetry=symmetry)
        assert scipy.io.mminfo("a.mtx")[3::2] == ("array", symmetry)
        expect("a.mtx", scipy.io.mmread("a.mtx"), ranks=ranks)


def ten_x() -> None:
    ids, symbols = [f"ENSG{i}" for i in (9, 3, 7, 1, 5)], ["TBCE", "CD4", "TBCE", "TBCE-1", "TBCE"]
    barcodes, x, y = ["TTG-1", "AAC-1", "CCA-1"], counts(5, 3), counts(5, 3)
    for folder, name, ending, array in ("v2", "genes", "", x), ("v3", "features", ".gz", y):
        Path(folder).mkdir()
        features = pd.DataFrame({"id": ids, "symbol": symbols} | ({"type": "Gene Expression"} if ending else {}))
        features.to_csv(f"{folder}/{name}.tsv{ending}", sep="\t", header=False, index=False)
        pd.Series(barcodes).to_csv(f"{folder}/barcodes.tsv{ending}", header=False, index=False)
        with (gzip.open if ending else open)(f"{folder}/matrix.mtx{ending}", "wb") as file:
            scipy.io.mmwrite(file, sparse.coo_matrix(array))
        expect(folder, array, ids, barcodes)
    unique = anndata.utils.make_index_unique(pd.Index(symbols))
    expect("v3/matrix.mtx.gz --row-label-column 2 --repeated-labels number", y, unique, barcodes)
    merged = pd.DataFrame(x, symbols).groupby(level=0, sort=False).sum()
    expect("v2 --row-label-column 2 --repeated-labels merge", merged, merged.index, barcodes)
    both = [sample + barcode for sample in ("a_", "b_") for barcode in barcodes]
    expect("v2 v3 --col-prefix a_,b_", np.hstack([x, y]), ids, both, ranks=2)


def frames() -> None:
    grid = pd.DataFrame(counts(4, 5) / 4, ["007", "a,b", "NA", "é"], ["x", "=y", 'say "z"', "w", "v"])
    grid.to_csv("grid.csv")
    grid.to_csv("grid.tsv.gz", sep="\t")
    grid.to_csv("european.csv", sep=";", decimal=",")
    grid.to_parquet("grid.parquet")
    for arguments in "grid.csv", "grid.tsv.gz", "european.csv", "grid.parquet --format grid":
        expect(arguments, grid, grid.index, grid.columns)

    # The index and two or three columns of a grid are as many as triples have.
    for narrow in grid[["x", "w"]], grid[["x", "w"]].rename_axis("gene"), grid[["x", "w", "v"]] // 9:
        narrow.to_parquet("narrow.parquet")
        asked = subprocess.run([SHEAF, *"matrix build narrow.parquet -o no.h5".split()], capture_output=True, text=True)
        assert asked.returncode != 0 and "--format grid" in asked.stderr, asked
        expect("narrow.parquet --format grid", narrow, narrow.index, narrow.columns)

    # pandas stores no default index, so the first column has values.
    bare = grid.reset_index(drop=True)
    bare.to_parquet("bare.parquet")
    command = "matrix build bare.parquet --format grid -o no.h5".split()
    asked = subprocess.run([SHEAF, *command], capture_output=True, text=True)
    assert asked.returncode != 0 and "--no-labels" in asked.stderr, asked
    expect("bare.parquet --format grid --no-labels", bare)

    pd.concat([grid, grid.sum().to_frame("All").T]).to_parquet("margins.parquet")
    expect("margins.parquet --format grid --footer-rows 1", grid, grid.index, grid.columns)

    triples = grid.stack().rename_axis(["doc", "word"]).rename("n").reset_index().sample(frac=1, random_state=1)
    triples.to_csv("numbered.csv")
    triples.to_parquet("numbered.parquet")
    triples.set_index(["doc", "word"]).to_parquet("indexed.parquet")
    triples[:9].astype({"word": "category"}).to_parquet("first.parquet", index=False)
    triples[9:].to_csv("rest.csv", index=False)
    grid = grid.sort_index().sort_index(axis=1)
    for arguments in "numbered.csv", "numbered.parquet", "indexed.parquet", "first.parquet rest.csv":
        expect(arguments + " --dtype float32", grid, grid.index, grid.columns)

    want = triples[triples.n != 0].sort_values(["doc", "word"]).to_numpy().tolist()
    sheaf("export m.h5 out.parquet")
    assert [str(field.type) for field in pyarrow.parquet.read_schema("out.parquet")] == ["string", "string", "float"]
    assert pd.read_parquet("out.parquet").to_numpy().tolist() == want
    sheaf("export m.h5 out.csv.gz --no-guard")
    assert pd.read_csv("out.csv.gz", dtype={"row": str}, keep_default_na=False).to_numpy().tolist() == want
    sheaf("export m.h5 out.mtx.gz")
    np.testing.assert_array_equal(scipy.io.mmread("out.mtx.gz").toarray(), grid)
    for name, labels in ("out_rows.txt.gz", grid.index), ("out_cols.txt.gz", grid.columns):
        assert gzip.decompress(Path(name).read_bytes()).decode().splitlines() == list(labels)


arrays()
ten_x()
frames()
