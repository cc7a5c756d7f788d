"""Runs one workload once, with one program."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from packing import PACKINGS, Packing
from programs import AS_SHIPPED, MALLOC, SHEAF, SHEAVES, WORKLOADS, WRITING, Data, driver, exporter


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


def evict(folder: Path) -> None:
    """Drops a folder's files from the page cache, which lets go only of clean pages."""
    for path in files_in(folder):
        with open(path, "rb", buffering=0) as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Inputs:
    """The outputs that runs read. They take long to write, so they are kept while there is room."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kept: dict[tuple[str, Data], Path] = {}

    def get(self, peer: str, data: Data, cached: bool) -> Path:
        """Returns the folder of a peer's output, which is on the disk, and in the page cache or not."""
        if (peer, data) not in self._kept:
            if shutil.disk_usage(self._folder).free < 3 * data.size:
                self.clear()
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            execute(driver("input", peer, folder, data, data.writers, 0, False), peer not in AS_SHIPPED)
            execute(["sync", "-f", folder])
            self._kept[peer, data] = folder
        folder = self._kept[peer, data]
        (cache if cached else evict)(folder)
        return folder

    def clear(self) -> None:
        while self._kept:
            shutil.rmtree(self._kept.popitem()[1])


def warm_up(size: int, source: Path | None = None) -> None:
    """Touches and frees memory, in a child so that it is not counted in the next peak.

    The touching can take so long that idle files leave the page cache, so source is read after it.
    """
    if (child := os.fork()) == 0:
        try:
            memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)
            for at in range(0, size, mmap.PAGESIZE):
                memory[at] = 1
            if source:
                cache(source)
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def measure(workload: str, peer: str, folder: Path, scale: float, cold: bool, inputs: Inputs) -> Figures:
    """Leaves nothing in folder."""
    with tempfile.TemporaryDirectory(prefix="sheaf-peers-", dir=folder) as scratch:
        if workload in PACKINGS:
            return measure_packing(PACKINGS[workload], peer, Path(scratch), scale, cold)
        if peer not in SHEAVES:
            return measure_peer(workload, peer, Path(scratch), scale, cold, inputs)
        flags = [*SHEAVES[peer], *(["--cold"] if cold else [])]
        data, mode, _ = WORKLOADS[workload]
        source = None
        if mode not in (*WRITING, "export") and peer in ("sheaf", "sheaf-bp5"):
            source = inputs.get("sheaf-c" if peer == "sheaf" else "bp5", data.scaled(scale), mode != "read-cold")
            flags += ["--input", f"{source}/out.bp"]
        output, _, _ = execute([SHEAF, "bench", workload, "--dir", scratch, "--scale", scale, *flags])
        result = json.loads(output.splitlines()[-1])
        if source:
            result["file_bytes"] = sum(path.stat().st_size for path in files_in(source))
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


def measure_peer(workload: str, peer: str, scratch: Path, scale: float, cold: bool, inputs: Inputs) -> Figures:
    data, mode, ranks = WORKLOADS[workload]
    data, tuned = data.scaled(scale), peer not in AS_SHIPPED
    out = scratch / "out"
    out.mkdir()
    if mode == "export":
        source = inputs.get("bp5", data, True)
        command = exporter(peer, source, out, ranks)
    else:
        if mode not in WRITING:
            out = inputs.get(peer, data, mode != "read-cold")
        command = driver(mode, peer, out, data, ranks, 100 if workload == "overlap" else 0, not cold)
    execute(["sync", "-f", scratch])
    if mode == "export" and not cold:
        warm_up(max(data.size * 7 // 4, data.size + (256 << 20)), source)  # as much as "sheaf bench" touches
    if workload == "python" and not cold:
        warm_up(data.size + (256 << 20))  # as much as bench.c touches

    output, seconds, peak = execute(command, tuned)
    blocked = seconds
    for line in output.splitlines():
        # A program's own figures leave its launch out.
        if line.startswith("RESULT "):
            seconds, blocked, peak = map(float, line.split()[1:])
    size = sum(path.stat().st_size for path in files_in(out))
    if size < (data.size // 2 if peer == "h5py" else data.size):
        raise Failure(f"{peer} wrote only {size} bytes for {data.size} bytes of data")
    # ADIOS2's own output would be a folder.
    if peer.startswith("sheaf") and not any(path.is_file() for path in out.glob("*out.bp")):
        raise Failure(f"{peer} did not write through Sheaf")
    return Figures(seconds, blocked, peak, size)
