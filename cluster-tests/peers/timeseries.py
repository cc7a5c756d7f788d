"""The audata workloads: 2 million rows at 250 Hz, imported from CSV, and one minute of them read back."""

from __future__ import annotations

import atexit
import functools
import math
import shutil
import tempfile
import time
from pathlib import Path

from measure import Failure, Figures, execute
from programs import ENV_BIN, SHEAF

ROWS, RATE = 2_000_000, 250
PYTHON = ENV_BIN / "python"
SCRIPT = Path(__file__).with_name("audata_pandas.py")
WORKLOADS = ["audata", "audata-iso", "audata-window", "audata-window-theirs", "audata-window-sorted"]


@functools.cache
def make_csv(folder: Path, rows: int, iso: bool) -> Path:
    """Has a time, a real, an integer, a factor of 5 levels and a unique string of 17 bytes."""
    scratch = Path(tempfile.mkdtemp(prefix="sheaf-peers-", dir=folder))
    atexit.register(shutil.rmtree, scratch)
    states = ["ok", "noise", "fault", "off", "paced"]
    with open(scratch / "signal.csv", "w") as out:
        out.write("time,value,count,state,label\n")
        for second in range(-(-rows // RATE)):
            clock = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1709251200 + second)) if iso else second
            for i in range(second * RATE, min(rows, (second + 1) * RATE)):
                noise = (i * i * 2654435761 >> 11) % 1000003
                value = math.sin(i / 40) + noise / 1e7
                stamp = f"{clock}.{i % RATE * 4:03}{'Z' * iso}"
                out.write(f"{stamp},{value:.4f},{noise % 1000},{states[noise % 5]},sample-{i:010}\n")
    return scratch / "signal.csv"


def importer(peer: str, source: Path, target: Path) -> list[object]:
    if peer == "sheaf":  # neither waits for the disk
        return [SHEAF, "audata", "import", source, "-o", target, "--origin", "2024-03-01", "--no-sync"]
    return [PYTHON, SCRIPT, "import", source, target]


@functools.cache
def make_file(folder: Path, rows: int, writer: str) -> Path:
    source = make_csv(folder, rows, False)
    execute(importer(writer, source, source.with_name(f"{writer}.h5")))
    return source.with_name(f"{writer}.h5")


def measure_audata(workload: str, peer: str, folder: Path, scale: float) -> Figures:
    """Times whole commands, with their start."""
    rows = max(120 * RATE, int(ROWS * scale))
    if "window" in workload:
        file = make_file(folder, rows, "sheaf" if workload == "audata-window" else "pandas")
        start = rows // RATE * 3 // 7
        command: list[object] = [SHEAF, "audata", "read", file, "signal", "--from", start, "--to", start + 60]
        if workload.endswith("sorted"):
            command.append("--sorted")  # the peer's bisection assumes the same
        if peer != "sheaf":
            command = [PYTHON, SCRIPT, "window", file, start, start + 60]
        output, seconds, peak = execute(command)
        if output.count("sample-") != 60 * RATE:
            raise Failure(f"{peer} printed {output.count('sample-')} rows of a minute")
        return Figures(seconds, seconds, peak, file.stat().st_size)
    source = make_csv(folder, rows, workload == "audata-iso")
    with tempfile.TemporaryDirectory(prefix="sheaf-peers-", dir=folder) as scratch:
        target = Path(scratch) / "out.h5"
        _, seconds, peak = execute(importer(peer, source, target))
        if f"/signal: {rows} rows" not in execute([SHEAF, "audata", "ls", target])[0]:
            raise Failure(f"{peer} did not write {rows} rows")
        return Figures(seconds, seconds, peak, target.stat().st_size)
