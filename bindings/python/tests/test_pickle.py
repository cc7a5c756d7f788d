"""A pickled or reopened reader reads the same steps, or fails."""

import os
import pickle
import sys

import numpy as np
import pytest

import sheaf


def add(w, *values):
    for value in values:
        with w.step() as s:
            s.put("T", np.full(3, value), shape=(3,))


def write(*values, mode="w", **options):
    with sheaf.Writer("a.bp", mode, **options) as w:
        add(w, *values)


def test_a_pickle_reads_the_same_steps_from_another_folder_after_an_append(monkeypatch):
    write(1, 2)
    with sheaf.Reader("a.bp") as r:
        pickles = pickle.dumps(r), pickle.dumps(r["T"]), pickle.dumps(r["T"].array)
    assert pickle.dumps(sheaf.Reader("a.bp")) == pickles[0]
    write(3, mode="a")
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    write(8, 9)
    again, variable, array = map(pickle.loads, pickles)
    for T in again["T"], variable, array, r.reopen()["T"]:
        assert T[:, 0].tolist() == [1, 2]
    with pytest.raises(sheaf.UsageError, match="closed"):
        r["T"]


def test_an_unfinished_output_and_a_followers_variable_keep_their_steps():
    with sheaf.Writer("a.bp") as w, sheaf.Follower("a.bp") as f:
        add(w, 1, 2)
        next(f)
        pickles = [pickle.dumps(source["T"]) for source in (sheaf.Reader("a.bp"), f)]
        add(w, 3)
        assert pickle.loads(pickles[0])[:, 0].tolist() == [1, 2]
        for unfit in f, w:
            with pytest.raises(sheaf.UsageError, match="pass its path"):
                pickle.dumps(unfit)
    assert [pickle.loads(data)[:, 0].tolist() for data in pickles] == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    "change",
    [lambda: write(1, 2), lambda: write(7, 8, mode="a", keep_steps=1), lambda: sheaf.remove("a.bp")],
    ids=["replaced", "rewound", "removed"],
)
def test_other_steps_are_an_error_at_the_first_use(change):
    write(1, 2)
    with sheaf.Reader("a.bp") as r:
        change()
        again = pickle.loads(pickle.dumps(r))
    for use in lambda: again.read("T"), lambda: "T" in again, lambda: again.attributes:
        with pytest.raises(sheaf.NotFoundError, match=r"cannot open the same output again: .*a\.bp"):
            use()


def test_a_copy_keeps_its_rank_and_has_no_share(ranks):
    write(1)
    again = ranks(2, lambda me: sheaf.Reader("a.bp", rank=me, size=2))[1].reopen()
    assert (again.rank, again.size, again["T"][0, 0]) == (1, 2, 1)
    with pytest.raises(sheaf.UsageError, match="no share"):
        again.share((4,))


# Every run has the same min and max in every block, and so the same index.
ADIOS2 = """
import sys, adios2, numpy as np
adios = adios2.Adios()
for line in sys.stdin:
    engine, path, mode, *values = line.split()
    io = adios.declare_io(line)
    io.set_engine(engine)
    with adios2.Stream(io, path, mode) as stream:
        for value in values:
            stream.begin_step()
            stream.write("T", np.array([0.0, float(value), 100.0]), [3], [0], [3])
            stream.end_step()
"""


def test_adios2s_own_files_are_told_apart(run):
    def adios2(runs):
        lines = [f"{engine} {engine}{name}.bp {rest}" for engine in engines for name, rest in runs.items()]
        run(os.environ.get("SHEAF_ADIOS2_PYTHON", sys.executable), "-c", ADIOS2, input="\n".join(lines))

    engines = "BP3", "BP4", "BP5"
    changes = {"kept": None, "appended": "a 3", "same": "w 1 5", "longer": "w 5 2 3"}
    adios2(dict.fromkeys(changes, "w 1 2"))
    readers = {(engine, name): sheaf.Reader(f"{engine}{name}.bp") for engine in engines for name in changes}
    adios2({name: changes[name] for name in ("same", "longer")})
    engines = "BP4", "BP5"  # ADIOS2 cannot append to BP3
    adios2({"appended": changes["appended"]})
    for (engine, name), r in readers.items():
        for source in r, r.reopen():
            if name == "kept" or (name == "appended" and (source is r or engine == "BP3")):
                assert source["T"][:, 1].tolist() == [1, 2], engine
                continue
            with pytest.raises(sheaf.NotFoundError, match="written again"):
                source["T"][:, 1]


def test_a_large_live_output_of_adios2s_is_told_from_a_rerun(run):
    script = """if True:
        import pickle, adios2, numpy as np, sheaf

        def add(stream, step, inside=0.5):
            cells = np.full(1 << 19, 0.5)
            cells[20_000:60_000] = inside  # far from the middle
            cells[:2] = -step, step + 1
            stream.begin_step()
            stream.write("T", cells, cells.shape, [0], cells.shape)
            stream.end_step()

        for engine in "BP4", "BP5":
            adios, path = adios2.Adios(), engine + ".bp"
            first, second = adios.declare_io("first"), adios.declare_io("second")
            first.set_engine(engine)
            second.set_engine(engine)
            with adios2.Stream(first, path, "w") as stream:
                add(stream, 0)
                add(stream, 1)
                r = sheaf.Reader(path)
                add(stream, 2)
            print(r["T"][:, 1].tolist(), pickle.loads(pickle.dumps(r))["T"][:, 1].tolist())
            with adios2.Stream(second, path, "w") as stream:
                for step in range(3):
                    add(stream, step, 0.25)
            try:
                r.reopen().read("T")
            except sheaf.NotFoundError:
                print("refused")
    """
    said = run(os.environ.get("SHEAF_ADIOS2_PYTHON", sys.executable), "-c", script)
    assert said.splitlines() == ["[1.0, 2.0] [1.0, 2.0]", "refused"] * 2
