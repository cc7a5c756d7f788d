"""What takes a process of its own: Ctrl-C, fork, the example and the wheel."""

import os
import sys
import zipfile

import pytest

import sheaf
from sheaf._library import locate

# Ctrl-C comes once the call of that name is on its way into the library.
PRELUDE = """
import os, signal, threading, numpy as np, sheaf
from sheaf._library import library

signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(name):
    real = getattr(library(), name)
    def call(*args):
        if threading.current_thread().name == "sheaf":
            setattr(library(), name, real)
            os.kill(os.getpid(), signal.SIGINT)
            status = real(*args)
            print(status)
            return status
        return real(*args)
    setattr(library(), name, call)

def with_idle_peer():
    threading.Thread(target=lambda: peers.append(sheaf.Writer("a.bp", rank=0, size=2))).start()
    return sheaf.Writer("a.bp", rank=1, size=2)

peers = []
try:
    {}
except KeyboardInterrupt:
    print("interrupted")
"""

BLOCKED = {
    "open": 'interrupt("sheaf_open_writer"); sheaf.Writer("a.bp", rank=0, size=2, join_timeout=1000)',
    "together": 'interrupt("sheaf_open_together"); sheaf.Reader("a.bp", rank=1, size=2, join_timeout=1000)',
    "close": 'interrupt("sheaf_close"); with_idle_peer().close()',
    "follow": 'interrupt("sheaf_next_step"); next(sheaf.Follower("a.bp"))',
}


@pytest.mark.parametrize("what", BLOCKED)
def test_ctrl_c_cancels_a_wait(python, what):
    cancelled = "12"
    assert python(PRELUDE.format(BLOCKED[what])).split() == [cancelled, "interrupted"]


@pytest.mark.parametrize("waits", [True, False])
def test_ctrl_c_ends_a_step_that_waits_for_a_peer_or_for_room(python, waits):
    body = f"""signal.signal(signal.SIGALRM, signal.default_int_handler)
    with with_idle_peer() as w:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        while True:
            with w.step(wait={waits}) as s: s.put("n", 1)"""
    assert python(PRELUDE.format(body)).split() == ["interrupted"]


def test_ctrl_c_ends_a_large_put_that_waits_for_a_pending_step(python):
    body = """signal.signal(signal.SIGALRM, signal.default_int_handler)
    with with_idle_peer() as w:
        with w.step(wait=False): pass
        with w.step() as s:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            s.put("a", np.ones(1 << 16))
            print("the put did not wait")"""
    said = python(PRELUDE.format(body) + "print(sheaf._calls._borrowed)")
    assert said.split() == ["interrupted", "{}"]


def test_a_reader_works_after_ctrl_c_in_a_long_read(python):
    body = """with sheaf.Writer("a.bp") as w, w.step() as s: s.put("a", np.ones(1 << 22))
    r = sheaf.Reader("a.bp"); interrupt("sheaf_read"); r.read("a")"""
    assert python(PRELUDE.format(body) + 'print(r.read("a").all())').split()[1:] == ["interrupted", "True"]


def test_the_example_runs_on_several_ranks(run, command, root):
    said = run(command, "run", "-n", "2", "--", sys.executable, root / "examples/python/waves.py")
    assert "5 steps of (40, 60)" in said


def test_the_wheel_holds_all_that_it_needs(run, python, root, tmp_path):
    building = {**os.environ, "SHEAF_LIBRARY": locate(), "PYTHON": sys.executable}
    wheel = run(root / "scripts/wheel.sh", "dist", "v1.2.3-4-gabc", env=building).strip()
    assert os.path.basename(wheel) == f"sheaf-1.2.3+4.gabc-py3-none-linux_{os.uname().machine}.whl"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    assert os.path.exists("site/sheaf/py.typed")
    script = """if True:
        import sheaf, xarray
        with sheaf.Writer("a.bp") as w, w.step() as s:
            s.put("n", 7)
        assert xarray.open_dataset("a.bp", engine="sheaf")["n"].item() == 7
        print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "libsheaf" in line})
    """
    site = tmp_path / "site"
    assert python(script, env={**os.environ, "PYTHONPATH": str(site), "SHEAF_LIBRARY": ""}).strip() == str(
        site / "sheaf/libsheaf.so.1"
    )


def test_a_thread_that_follows_does_not_keep_the_process_alive(python):
    python("""
import sheaf, threading, time
f = sheaf.Follower("never.bp")
threading.Thread(target=lambda: next(f), daemon=True).start()
time.sleep(0.1)""")


def test_an_interrupt_as_a_step_arrives_does_not_lose_it(monkeypatch):
    with sheaf.Writer("a.bp") as w:
        for _ in range(2):
            with w.step():
                pass

    def interrupted(*args, wait=sheaf._reader.wait):
        wait(*args)
        raise KeyboardInterrupt

    with sheaf.Follower("a.bp") as f:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(sheaf._reader, "wait", interrupted)
            next(f)
        assert list(f) == [0, 1]


def test_a_clean_exit_between_steps_closes_the_output():
    with pytest.raises(SystemExit), sheaf.Writer("a.bp") as w:
        with pytest.raises(sheaf.UsageError, match="cannot hold"):
            w.fill("x", 1e300, "f4")
        raise SystemExit(0)
    with sheaf.Reader("a.bp") as r:
        assert r.finished and r.failure is None
