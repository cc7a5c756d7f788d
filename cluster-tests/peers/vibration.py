"""The workloads of sheaf h5ad import: 2 GiB of waveforms and spectra, from make_vibframe.py."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from pathlib import Path

from measure import Failure, Figures, execute, warm_up
from programs import ENV_BIN, HERE, SHEAF

PYTHON = ENV_BIN / "python"
# The flags of the generator, and Sheaf's.
IMPORTS = {
    "h5ad-import": ("", ""),
    "h5ad-import-w1": ("", "--workers 1"),
    "h5ad-import-shuffled": ("--shuffle", ""),
    "h5ad-import-10x": ("--shorter 10", ""),
}
latest: dict[str, tuple[Path, int]] = {}


def make_source(folder: Path, scale: float, flags: str = "") -> tuple[Path, int]:
    """Returns it with the bytes of its samples. Only the latest is kept, since each is large."""
    if flags not in latest:
        if latest:
            shutil.rmtree(latest.popitem()[1][0].parent)
        source = Path(tempfile.mkdtemp(prefix="sheaf-peers-", dir=folder)) / "source"
        atexit.register(shutil.rmtree, source.parent, ignore_errors=True)
        output, _, _ = execute([PYTHON, HERE / "make_vibframe.py", source, "--mib", 2048 * scale, *flags.split()])
        latest[flags] = source, int(output.split()[-1])
    return latest[flags]


def measure_import(workload: str, peer: str, folder: Path, scale: float, cold: bool) -> Figures:
    """Times whole commands, with their start. Neither waits for the disk."""
    shape, flags = IMPORTS[workload]
    source, samples = make_source(folder, scale, shape)
    with tempfile.TemporaryDirectory(prefix="sheaf-peers-", dir=folder) as scratch:
        target = Path(scratch) / "out.h5ad"
        command: list[object] = [SHEAF, "h5ad", "import", source, "-o", target, "--no-sync", *flags.split()]
        if peer != "sheaf":
            command = [PYTHON, HERE / "import_pyarrow.py", source, target]
        execute(["sync", "-f", scratch])
        if not cold:
            warm_up(samples * 5 // 4)
        _, seconds, peak = execute(command)
        if (size := target.stat().st_size) < samples:
            raise Failure(f"{peer} wrote only {size} bytes for {samples} bytes of samples")
    return Figures(seconds, seconds, peak, size)
