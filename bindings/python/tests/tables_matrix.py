"""sheaf.matrix beside the Go reader. These need SciPy and pandas, so they run with anndata's Python."""

import json
import multiprocessing
import pickle
import shutil
import sys

import h5py
import numpy as np
import pytest

import sheaf
from sheaf.matrix import Prefix

LETTERS = ["a", "b", "B", "é", "e\u0301", "文", "📄", " ", "0", "-"]


@pytest.fixture
def data(root):
    return root / "layouts/matrix/testdata"


def plain(entries):
    """Makes lists of tuples, and gives NaN and the infinities one spelling."""
    return [[*labels, value if isinstance(value, int) else repr(float(value))] for *labels, value in entries]


def labels(rng, count):
    return sorted({"".join(rng.choice(LETTERS, 3)) for _ in range(count)})


@pytest.mark.parametrize(
    "flags",
    [
        "--dtype float64 --block-shapes 32,8 --split-above 40",
        "--dtype float32 --block-shapes 64x16 --directions rows --order input --gzip 4",
        "--dtype int64 --block-shapes 16x64,4x8,2x2 --split-above 5 --directions cols --order degree",
        "--dtype int32",
    ],
)
def test_a_seeded_matrix_reads_as_in_go(rng, run, command, flags):
    rows, cols = labels(rng, 150), labels(rng, 90)
    odd = {"float64": "nan inf -inf 0.1", "float32": "nan 0.5", "int64": f"{-(2**63)} {2**63 - 1}", "int32": "-7"}
    values = [*odd[flags.split()[1]].split(), *"0123451234"]
    with open("m.tsv", "w") as out:
        for i, j in np.minimum(rng.pareto(0.6, (2500, 2)) * 4, 999).astype(int):
            out.write(f"{rows[i % len(rows)]}\t{cols[j % len(cols)]}\t{rng.choice(values)}\n")
    run(command, "matrix", "build", "m.tsv", "-o", "m.h5", "--no-sync", "--duplicates", "last", *flags.split())

    def go(verb, *args):
        lines = [line.split("\t") for line in run(command, "matrix", verb, "m.h5", *args).split("\n")[:-1]]
        parse = int if "int" in flags.split()[1] else float
        return plain([*line[:-1], parse(line[-1])] for line in lines)

    with sheaf.matrix.open("m.h5") as m:
        everything = go("sub")
        assert plain(m.submatrix().triples()) == everything and m.nnz == len(everything)
        for label in m.rows:
            assert plain(m.row(label)) == [entry[1:] for entry in everything if entry[0] == label]
        for label in m.cols:
            assert plain(m.col(label)) == plain(m.T.row(label)) == [e[::2] for e in everything if e[1] == label]
        for row, col, value in everything[::7]:
            assert plain([(m.cell(row, col),), (m.T.cell(col, row),)]) == [[value], [value]]
        for k in 1, 40, 10_000:
            assert plain(m.top(k)) == go("top", "-k", str(k))
        assert plain(m.top(9, row=rows[0])) == go("top", "-k9", "--row=" + rows[0])
        assert plain(m.top(9, col=cols[1])) == go("top", "-k9", "--col=" + cols[1])
        assert m.top(0) == []
        some = [str(label) for label in rng.choice(m.rows[:], 12)] + [rows[0]] * 2
        assert plain(m.submatrix(some, Prefix("0")).triples()) == go(
            "sub", *(f"--row={x}" for x in some), "--col-prefix=0"
        )
        assert plain(m.submatrix(slice("-", "B0"), cols[0]).triples()) == go(
            "sub", "--row-from=-", "--row-to=B0", "--col=" + cols[0]
        )


def test_the_fixture_and_its_copies_by_other_programs(data, root, run):
    run(sys.executable, root / "cluster-tests/layouts/matrix/foreign.py", data / "reference.h5")
    want = json.loads((data / "expected.json").read_text())
    for path in data / "reference.h5", "little.h5", "big.h5":
        with sheaf.matrix.open(path) as m:
            assert (list(m.shape), m.nnz, m.dtype) == (want["shape"], want["nnz"], np.float64)
            assert (list(m.rows), list(m.cols)) == (want["row_labels"], want["col_labels"])
            assert plain(m.submatrix().triples()) == plain(want["entries"])
            assert all(plain(m.row(label)) == plain(pairs) for label, pairs in want["rows"].items())
            assert all(plain(m.col(label)) == plain(pairs) for label, pairs in want["cols"].items())
            assert all(m.cell(row, col) == value for row, col, value in want["cells"])
            part = want["submatrix"]
            assert m.submatrix(part["rows"], part["cols"]).to_numpy().tolist() == part["values"]
    for path in "vast.h5", "lost.h5", "negative.h5", "endless.h5", "opaque.h5":
        with pytest.raises(sheaf.DamagedError, match=path):
            sheaf.matrix.open(path).top(1)


def test_results_become_scipy_and_pandas_objects(data):
    with sheaf.matrix.open(data / "reference.h5") as m:
        frame = m.submatrix().to_pandas()
        assert np.array_equal(m.submatrix().to_scipy().toarray(), frame)
        row, col = frame.loc["!doc01"], frame["!w02"]
        assert m.row("!doc01").to_pandas().equals(row[row != 0]) and m.col("!w02").to_pandas().equals(col[col != 0])
        assert np.array_equal(m.row("!doc01").to_scipy().toarray(), [row])
        assert np.array_equal(m.col("!w02").to_scipy().toarray().T, [col])
        top = m.top(3)
        assert top.to_pandas().to_numpy().tolist() == [list(triple) for triple in top]
        assert top.to_scipy().shape == m.shape and top.to_scipy().max() == frame.max().max()
        assert m.submatrix([], None).to_scipy().shape == (0, m.shape[1])


def test_a_fetch_reads_only_the_leaves_that_it_crosses(data):
    shutil.copy(data / "reference.h5", "m.h5")
    with sheaf.matrix.open("m.h5") as m:
        first, last, want = m.rows[0], m.rows[-1], m.row(m.rows[0])
    with h5py.File("m.h5", "r+") as file:
        for name in [name for name in file if name.startswith("partition2")]:
            file[name].clear()
    with sheaf.matrix.open("m.h5") as m:
        assert m.row(first) == want
        with pytest.raises(sheaf.DamagedError, match="partition2_0"):
            m.row(last)


def fetch(matrix):
    return matrix.col("!w02")


def test_workers_share_a_matrix(data):
    shutil.copy(data / "reference.h5", "m.h5")
    with sheaf.matrix.open("m.h5") as m:
        want, pickled = fetch(m), pickle.dumps(m.T)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(fetch, [m] * 4) == [want] * 4
    with pickle.loads(pickled) as transposed:
        assert transposed.row("!w02") == want
    shutil.copy(data / "v1.h5", "m.h5")
    with pytest.raises(sheaf.Error, match="has changed"):
        pickle.loads(pickled)


def test_errors_name_their_cause(data, root):
    m = sheaf.matrix.open(data / "reference.h5")
    for call, kind, phrase in [
        (lambda: m.row("!w02"), KeyError, "no row '!w02'"),
        (lambda: m.submatrix(cols=["lear"]), KeyError, "no column 'lear'"),
        (lambda: m.row(7), TypeError, "is a str"),
        (lambda: m.submatrix(slice(0, 5)), ValueError, "from one label to another"),
        (lambda: sheaf.matrix.open("nothing.h5"), FileNotFoundError, "nothing.h5"),
        (lambda: sheaf.matrix.open(data / "triples.tsv"), sheaf.DamagedError, "not an HDF5 file"),
        (lambda: sheaf.matrix.open(root / "layouts/h5ad/testdata/reference.h5ad"), sheaf.Error, "not a labelled"),
        (lambda: m.close() or m.row("!doc01"), ValueError, "closed"),
    ]:
        with pytest.raises(kind, match=phrase):
            call()
