"""Runs one workload once, with one program."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from packing import PACKINGS, Packing
from programs import AS_SHIPPED, MALLOC, PRELOADED, SHEAF, SHEAVES, WORKLOADS, driver, exporter


class Failure(Exception):
    """A program failed, or left too little."""


class Figures(NamedTuple):
    """What "sheaf bench" prints under the same names."""

    seconds: float
    blocked_seconds: float
    peak_rss_mb: float
    file_bytes: float


def execute(command: list[object], tune_malloc: bool = False) -> tuple[str, float, float]:
    """Returns a command's output, its seconds and its peak MiB."""
    words = [str(word) for word in command]
    env = {**os.environ, "GLIBC_TUNABLES": MALLOC} if tune_malloc else None
    start = time.perf_counter()
    with subprocess.Popen(
        words, env=env, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise Failure(f"{' '.join(words)}\n{output[-2000:]}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def cache(folder: Path) -> None:
    buffer = bytearray(1 << 20)
    for path in files_in(folder):
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def warm_up(size: int) -> None:
    """Touches and frees memory, in a child so that it is not counted in the next peak."""
    if (child := os.fork()) == 0:
        try:
            memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)
            for at in range(0, size, mmap.PAGESIZE):
                memory[at] = 1
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def measure(workload: str, peer: str, folder: Path, scale: float, cold: bool) -> Figures:
    """Leaves nothing in folder."""
    with tempfile.TemporaryDirectory(prefix="sheaf-peers-", dir=folder) as scratch:
        if workload in PACKINGS:
            return measure_packing(PACKINGS[workload], peer, Path(scratch), scale, cold)
        if peer not in SHEAVES:
            return measure_peer(workload, peer, Path(scratch), scale, cold)
        flags = [*SHEAVES[peer], *(["--cold"] if cold else [])]
        if peer == "sheaf-bp5":
            data = WORKLOADS[workload][0].scaled(scale)
            execute(driver("write", "bp5", Path(scratch), data, data.writers, 0, False), True)
            cache(Path(scratch))
            flags += ["--input", f"{scratch}/out.bp"]
        output, _, _ = execute([SHEAF, "bench", workload, "--dir", scratch, "--scale", scale, *flags])
        result = json.loads(output.splitlines()[-1])
        if peer == "sheaf-bp5":
            result["file_bytes"] = sum(path.stat().st_size for path in files_in(Path(scratch)))
    return Figures(*(result[name] for name in Figures._fields))


def measure_packing(packing: Packing, peer: str, scratch: Path, scale: float, cold: bool) -> Figures:
    """Times the whole command, from its start."""
    out = scratch / "out"
    out.mkdir()
    samples = packing.prepare(scratch, scale)
    execute(["sync", "-f", scratch])
    if not cold:
        warm_up(samples * 5 // 4)
    _, seconds, peak = execute(packing.command(peer, scratch, out))
    size = sum(path.stat().st_size for path in files_in(out))
    if size < samples or not (out / "out.sha256").exists():
        raise Failure(f"{peer} wrote no checksum, or only {size} bytes for {samples} bytes of samples")
    return Figures(seconds, seconds, peak, size)


def measure_peer(workload: str, peer: str, scratch: Path, scale: float, cold: bool) -> Figures:
    data, mode, ranks = WORKLOADS[workload]
    data, tuned = data.scaled(scale), peer not in AS_SHIPPED
    out = scratch / "out"
    out.mkdir()
    if mode == "export":
        source = scratch / "in"
        source.mkdir()
        execute(driver("write", "bp5", source, data, data.writers, 0, False), tuned)
        cache(source)
        command = exporter(peer, source, out, ranks)
    else:
        if mode not in ("write", "durable"):
            execute(driver("write", peer, out, data, data.writers, 0, False), tuned)
            cache(out)
        command = driver(mode, peer, out, data, ranks, 100 if workload == "overlap" else 0, not cold)
    execute(["sync", "-f", scratch])
    if mode == "export" and not cold:
        warm_up(data.size * 7 // 4)

    output, seconds, peak = execute(command, tuned)
    blocked = seconds
    for line in output.splitlines():
        # A program's own figures leave its launch out.
        if line.startswith("RESULT "):
            seconds, blocked, peak = map(float, line.split()[1:])
    size = sum(path.stat().st_size for path in files_in(out))
    if size < (data.size // 2 if peer == "h5py" else data.size):
        raise Failure(f"{peer} wrote only {size} bytes for {data.size} bytes of data")
    if peer in ("sheaf-c", *PRELOADED):
        if not (out / "out.bp").is_file():
            raise Failure(f"{peer} did not write through Sheaf")
        execute([SHEAF, "verify", out / "out.bp"])
    return Figures(seconds, blocked, peak, size)
