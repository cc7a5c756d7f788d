"""Reading in a child that was forked after Sheaf had started."""

import os
import shutil

from sheaf._library import locate

PRELUDE = """
import multiprocessing, os, sys, threading, numpy as np, sheaf

CELLS = np.arange(4 * 300 * 300.0).reshape(4, 300, 300)
with sheaf.Writer("a.bp", compression=1, no_sync=True) as w:
    for plane in CELLS:
        with w.step() as s:
            s.put("T", plane, shape=plane.shape)
r = sheaf.Reader("a.bp")
T = r["T"]

def in_child(body):
    sys.stdout.flush()
    if os.fork() == 0:
        try:
            body()
        except sheaf.Error as error:
            print(type(error).__name__, "spawn" in str(error))
        sys.exit()  # which runs the finalizers of the parent's objects
    assert os.wait()[1] == 0
"""


def test_a_pool_reads_by_inherited_pickled_and_new_readers_while_the_parent_is_busy(python):
    script = """
import xarray
dataset, stop = xarray.open_dataset("a.bp", engine="sheaf"), threading.Event()

def read(task):
    pickled, step = task
    planes = T[step], pickled[step], sheaf.Reader("a.bp").read("T", step), dataset["T"][step].values
    return all(np.array_equal(plane, CELLS[step]) for plane in planes)

def keep_reading():
    while not stop.is_set():
        assert np.array_equal(r.reopen()["T"][1], CELLS[1])

busy = threading.Thread(target=keep_reading)
busy.start()
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    results = pool.map(read, [(T, step % 4) for step in range(8)], chunksize=1)
stop.set()
busy.join()
print(results.count(True), np.array_equal(T, CELLS))
"""
    assert python(PRELUDE + script).split() == ["8", "True"]


def test_descendants_read_and_follow_even_after_closing_every_descriptor(python):
    script = """
def descend(depth):
    if depth == 2:
        os.closerange(3, 100)
        decoys = [open(os.devnull) for _ in range(30)]
    print(T[depth, 0, 0], list(sheaf.Follower("a.bp")) == [0, 1, 2, 3])
    if depth < 3:
        in_child(lambda: descend(depth + 1))
    r.close()

in_child(lambda: descend(1))
print(T[0, 0, 1])
"""
    assert python(PRELUDE + script).splitlines() == ["90000.0 True", "180000.0 True", "270000.0 True", "1.0"]


def test_a_child_never_reads_another_run_through_its_parents_reader(python):
    script = """
with sheaf.Writer("a.bp", "w") as w, w.step() as s:
    s.put("T", CELLS[3])
in_child(lambda: T[0])
"""
    assert python(PRELUDE + script).split() == ["MissingFileError", "False"]


def test_writing_works_in_a_child_forked_before_the_first_use(python):
    python("""if True:
        import os, sheaf
        if os.fork() == 0:
            sheaf.Writer("a.bp").close()
            os._exit(0)
        assert os.wait()[1] == 0 and sheaf.Reader("a.bp").finished
    """)


def test_a_later_child_cannot_write_and_leaves_its_parents_writer_alone(python):
    script = """
w, f = sheaf.Writer("a.bp", "a"), sheaf.Follower("a.bp")
refused = [
    lambda: w.steps,
    lambda: (T[0], w.attribute("a", 1)),
    lambda: (T[0], w.close()),
    lambda: sheaf.Writer("b.bp"),
    lambda: sheaf.remove("a.bp"),
    lambda: sheaf.Reader("a.bp", together=True),
    lambda: next(f),
]
for body in refused:
    in_child(body)
with w, w.step() as s:
    s.put("n", 1)
print(sheaf.Reader("a.bp").steps)
"""
    assert python(PRELUDE + script).splitlines() == ["ForkedError True"] * 7 + ["5"]


def test_a_childs_faults_go_to_its_own_runtime(python):
    script = """
import ctypes, resource, signal
from sheaf._calls import call

def read_to_a_bad_address():
    call("steps", r._handle.id, 1 << 40)

def crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(1)

in_child(read_to_a_bad_address)
for first in lambda: None, lambda: T[0]:
    if os.fork() == 0:
        first()
        crash()
    print(os.WTERMSIG(os.wait()[1]) == signal.SIGSEGV, flush=True)
"""
    assert python(PRELUDE + script).splitlines() == ["UsageError False", "True", "True"]


def test_a_child_reads_with_the_library_that_its_parent_loaded(python, monkeypatch):
    shutil.copy(locate(), "libsheaf.so.1")
    monkeypatch.setenv("SHEAF_LIBRARY", os.path.abspath("libsheaf.so.1"))
    script = """
os.remove("libsheaf.so.1")
open("libsheaf.so.1", "w").close()
in_child(lambda: print(T[1, 0, 0]))
in_child(lambda: (os.closerange(3, 100), T[1]))
"""
    assert python(PRELUDE + script).splitlines() == ["90000.0", "ForkedError True"]


def test_a_child_of_another_thread_reads_and_ends_with_that_thread(python):
    script = """
def fork():
    T[0, 0, 0]
    if os.fork() == 0:
        forker = threading.current_thread()
        threading.Thread(target=after, args=(forker.ident, T[1, 0, 0])).start()

def after(ident, first):
    while ident in sys._current_frames():
        os.sched_yield()
    print(first, T[2, 0, 0], flush=True)
    os._exit(0)

thread = threading.Thread(target=fork)
thread.start()
thread.join()
assert os.wait()[1] == 0
"""
    assert python(PRELUDE + script).split() == ["90000.0", "180000.0"]
