"""The workloads of H5AD features: columns added to the import of 2 GiB of captures, half of them spectral."""

from __future__ import annotations

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from measure import Failure, Figures, cache, execute, warm_up
from programs import ENV_BIN, HERE, SHEAF

PYTHON = ENV_BIN / "python"
REGISTERED = ["rms", "kurtosis", "pk_positive", "crest_factor", "peak_to_peak", "skewness", "pk_negative", "true_peak"]
AGREE = """import sys, h5py, numpy
numpy.testing.assert_allclose(*(h5py.File(path)["X"][:] for path in sys.argv[1:]), rtol=1e-9, atol=1e-12)"""


class Job(NamedTuple):
    columns: int = 100
    envelopes: bool = True
    shorter: int = 1  # so many times the snapshots, with captures that much shorter
    workers: int = 0
    sync: bool = False


WORKLOADS = {
    "features": Job(),
    "features-w1": Job(workers=1),
    "features-plain": Job(envelopes=False),
    "features-10x": Job(shorter=10),
    "features-sync": Job(sync=True),
}


@functools.cache
def make_file(folder: Path, scale: float, shorter: int) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="sheaf-peers-", dir=folder))
    atexit.register(shutil.rmtree, scratch)
    execute([PYTHON, HERE / "make_vibframe.py", scratch / "source", "--mib", 2048 * scale, "--shorter", shorter])
    execute([SHEAF, "h5ad", "import", scratch / "source", "-o", scratch / "in.h5ad"])
    shutil.rmtree(scratch / "source")
    return scratch / "in.h5ad"


def requests(file: Path, job: Job) -> list[dict[str, Any]]:
    """Deals the definitions out to the channels in turn, so that every sample is needed."""
    audit = json.loads(execute([SHEAF, "h5ad", "audit", file, "--json"])[0])["descriptors"]
    choices: dict[str, dict[str, list[str]]] = {"waveform": {}, "spectrum": {}}
    for d in audit:
        channel, envelope = d["channels"][0], d["statistic"].startswith("envelope")
        if d["statistic"] not in REGISTERED and not envelope:
            choices["spectrum"].setdefault(channel, []).append(d["metric_id"])
        elif envelope:
            choices["waveform"].setdefault(channel, REGISTERED.copy()).extend([d["metric_id"]] * job.envelopes)
    found = []
    for source, names in choices.items():
        for i in range(job.columns // 2):
            channel = list(names)[i % len(names)]
            name = names[channel][i % len(names[channel])]
            found.append({"name": name, "source": source, "select": {"channel_id": channel}})
    return found


def command(peer: str, job: Job, file: Path, target: Path) -> list[object]:
    settings = target.with_suffix(".json")  # which is YAML too
    settings.write_text(json.dumps({"version": 1, "features": requests(file, job)}))
    if peer != "sheaf":
        return [PYTHON, HERE / "features_numpy.py", file, target, int(job.sync), settings]
    flags = ["--workers", job.workers, *([] if job.sync else ["--no-sync"])]
    return [SHEAF, "h5ad", "add", file, "-c", settings, "-o", target, *flags]


@functools.cache
def check(folder: Path, job: Job) -> None:
    """Has both programs compute the same features of a small file, and compares them."""
    file = make_file(folder, 1 / 256, job.shorter)
    targets = {peer: file.with_name(f"{peer}.h5ad") for peer in ("sheaf", "numpy")}
    for peer, target in targets.items():
        target.unlink(missing_ok=True)
        execute(command(peer, job, file, target))
    execute([PYTHON, "-c", AGREE, *targets.values()])


def measure_features(workload: str, peer: str, folder: Path, scale: float, cold: bool) -> Figures:
    """Times whole commands, with their start and their copy of the file."""
    job = WORKLOADS[workload]
    check(folder, job._replace(workers=0, sync=False))
    file = make_file(folder, scale, job.shorter)
    with tempfile.TemporaryDirectory(prefix="sheaf-peers-", dir=folder) as scratch:
        target = Path(scratch) / "out.h5ad"
        words = command(peer, job, file, target)
        cache(file.parent)
        execute(["sync", "-f", scratch])
        if not cold:
            warm_up(file.stat().st_size * 5 // 4)
        _, seconds, peak = execute(words)
        if f" {job.columns} features" not in execute([SHEAF, "h5ad", "validate", target])[0]:
            raise Failure(f"{peer} did not write {job.columns} features")
        return Figures(seconds, seconds, peak, target.stat().st_size)
