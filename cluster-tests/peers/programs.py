"""The workloads, the programs that are compared, and the commands that start them."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SHEAF = HERE.parents[1] / "bin/sheaf"
BIN = HERE.parents[1] / "bin/peers"
ENV_BIN = BIN / "env/bin"


class Data(NamedTuple):
    """Float64 arrays, of which each writer has one block. cmd/sheaf/internal/bench has the same sizes."""

    writers: int
    steps: int
    variables: int
    block: tuple[int, int, int]
    ghosts: int = 0

    @property
    def size(self) -> int:
        return 8 * self.writers * self.steps * self.variables * math.prod(self.block)

    def scaled(self, scale: float) -> Data:
        z, y, x = self.block
        if self in (SMALL, WIDE, CHECKPOINT, PUTS):
            return self._replace(steps=max(1, int(self.steps * scale + 0.5)))
        return self._replace(block=(max(1, int(z * scale + 0.5)), y, x))


BULK = Data(2, 8, 4, (64, 256, 256))
GZIP = Data(2, 8, 4, (8, 256, 256))
SMALL = Data(2, 1000, 50, (2, 8, 8))
WIDE = Data(32, 20, 10, (8, 32, 32))
CHECKPOINT = Data(2, 200, 10, (8, 32, 32))
PUTS = Data(1, 400, 50, (2, 8, 8))

WRITING = ("write", "durable", "checkpoint")

# The data, the mode of bench.c, and the ranks.
WORKLOADS = {
    "bulk": (BULK, "write", 2),
    "durable": (BULK, "durable", 2),
    "overlap": (BULK, "write", 2),
    "small": (SMALL, "write", 2),
    "wide": (WIDE, "write", 32),
    "ghosts": (BULK._replace(ghosts=2), "write", 2),
    "checkpoint": (CHECKPOINT, "checkpoint", 2),
    "python": (PUTS, "write", 1),
    "read": (BULK, "read", 2),
    "read-cold": (BULK, "read-cold", 2),
    "slice": (BULK, "slice", 1),
    "open": (SMALL, "open", 1),
    "export": (BULK, "export", 2),
    "export-gzip": (GZIP, "export", 1),
    "export-link": (BULK, "export", 2),
    "copy": (BULK, "export", 2),
    "copy-small": (SMALL, "export", 2),
    "diff": (BULK, "export", 2),
    "diff-close": (BULK, "export", 2),
}

BP34 = "StatsLevel=1,Profile=Off,NumAggregators={files},InitialBufferSize={buffer}Kb"
BP5 = (
    "StatsLevel=1,Profile=Off,AggregationType=EveryoneWrites,NumAggregators={files},UseSelectiveMetadataAggregation=Off"
)
BP5_READ = "MetadataThreads=1"

# The program, its engine, and its parameters for writing, whose fields driver fills in.
PEERS = {
    "adios1": ("adios1", "MPI", ""),
    "adios1-buffered": ("adios1", "MPI", "buffered"),
    "adios1-nostats": ("adios1", "MPI", "nostats"),
    "bp3": ("adios2", "BP3", BP34),
    "bp3-buffered": ("adios2", "BP3", BP34 + ",FlushStepsCount={steps}"),
    "bp4": ("adios2", "BP4", BP34),
    "bp5": ("adios2", "BP5", BP5),
    "bp5-async": ("adios2", "BP5", BP5 + ",AsyncWrite=Naive"),
    "bp5-direct": ("adios2", "BP5", BP5 + ",DirectIO=On,DirectIOAlignOffset=4096"),
    "bp5-nostats": ("adios2", "BP5", BP5.replace("StatsLevel=1", "StatsLevel=0")),
    "bp5-default": ("adios2", "BP5", ""),
    "bp5-2.10": ("adios2-2.10", "BP5", BP5),
    "phdf5": ("phdf5", "", ""),
    "raw": ("raw", "shared", ""),
    "raw-mmap": ("raw", "shared", "fallocate,mmap"),
    "raw-direct": ("raw", "shared", "fallocate,direct"),
    "raw-fpp": ("raw", "fpp", ""),
    "raw-fpp-direct": ("raw", "fpp", "fallocate,direct"),
    "sheaf-c": ("sheaf", "", ""),
    "sheaf-c-async": ("sheaf", "", "async"),
    "sheaf-fortran": ("sheaf-fortran", "", ""),
    "sheaf-fortran-async": ("sheaf-fortran", "", "async"),
    "sheaf-python": ("puts.py", "sheaf", ""),
    "sheaf-python-async": ("puts.py", "sheaf", "async"),
    "bp5-python": ("puts.py", "stream", BP5),
    "bp5-python-engine": ("puts.py", "engine", BP5),
    "sheaf-adios2": ("adios2-2.10", "BP5", BP5),
    "sheaf-adios2-default": ("adios2-2.10", "BP5", ""),
}
# These run with libsheaf-adios2.so preloaded.
PRELOADED = ("sheaf-adios2", "sheaf-adios2-default")
EXPORTERS: dict[str, tuple[str, ...]] = {
    "export": ("bp2h5", "reorganize", "cp"),
    "export-gzip": ("h5py",),
    "export-link": (),
    "copy": ("cp", "cp-serial", "sheaf-ranks"),
    "copy-small": ("cp", "cp-serial"),
    "diff": ("cp", "cp-serial"),
    "diff-close": ("cp", "cp-serial"),
}
# These are "sheaf bench", with flags.
SHEAVES: dict[str, list[str]] = {
    "sheaf": [],
    "sheaf-single": ["--files", "1"],
    "sheaf-async": ["--async"],
    "sheaf-zstd": ["--compress", "1"],
    "sheaf-ranks": ["--ranks", "2"],
    "sheaf-bp5": [],  # reads what the peer bp5 has written
}

# Several peers free their buffers every step. This keeps the memory, in huge pages.
MALLOC = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"
AS_SHIPPED = ("bp5-default", "bp2h5", *(peer for peer in PEERS if peer.startswith("sheaf")))


def fits(workload: str, peer: str) -> bool:
    """Reports whether a peer can run a workload, and keep what that promises."""
    if workload == "python" or "python" in peer:
        return workload == "python" and "python" in peer and peer in PEERS
    if peer == "sheaf":
        return True
    if workload.startswith("features"):
        return peer == "numpy"
    if workload.startswith("h5pack"):
        return peer == "soundfile"
    if workload.startswith("h5ad-import"):
        return peer == "pyarrow"
    if workload.startswith("audata"):
        return peer == "pandas"
    if workload in EXPORTERS:
        return peer in EXPORTERS[workload]
    mode = WORKLOADS[workload][1]
    if peer == "sheaf-bp5":
        return mode not in WRITING
    if peer.startswith("sheaf") and peer in PEERS:
        return mode in ("write", "checkpoint")
    words = {
        "ghosts": ("adios1", "raw"),
        "checkpoint": ("adios1",),
        "durable": ("buffered", "async"),
        "open": ("sheaf-async", "raw", "nostats"),
    }.get(workload, () if mode == "write" else ("sheaf-async",))
    return (peer in PEERS or peer in SHEAVES) and not any(word in peer for word in words)


def launcher(program: str, ranks: int, preload: tuple[Path, ...] = ()) -> list[object]:
    """Returns the MPI launcher's command, kept to shared memory and loopback."""
    crowded = ranks > len(os.sched_getaffinity(0))
    if program == "adios1":
        words = (
            f"mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n {ranks} --mca pml ob1 --mca osc sm"
            f" --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle {int(crowded)}"
        )
        return [*words.split()]
    words = f"-launcher fork -iface lo -n {ranks} -genv MPIR_CVAR_CH4_NETMOD ucx -genv UCX_TLS self,sm"
    libraries = ":".join(map(str, (*preload, BIN / "yield.so") if crowded else preload))
    folder = BIN / "env-2.10/bin" if program == "adios2-2.10" else ENV_BIN
    return [folder / "mpiexec.hydra", *words.split(), *(["-genv", "LD_PRELOAD", libraries] if libraries else [])]


def driver(mode: str, peer: str, folder: Path, data: Data, ranks: int, sleep_ms: int, warm: bool) -> list[object]:
    """Returns the command that runs bench.c with a peer, or else puts.py."""
    program, engine, params = PEERS[peer]
    if mode in (*WRITING, "input"):
        held = data.steps if peer.endswith("-buffered") else 1
        # ADIOS2 asks for 5% more than the data, and room for the blocks' headers.
        kib = int((data.size / data.writers / data.steps * 1.06 + 512 * data.variables) * held / 1024) + 1024
        params = params.format(files=data.writers, buffer=kib, steps=data.steps)
    else:
        params = BP5_READ if engine == "BP5" and peer not in AS_SHIPPED else ""
    if program == "puts.py":
        return [ENV_BIN / "python", HERE / program, engine, folder, params, data.steps, data.variables, *data.block]
    sizes = [data.writers, data.steps, data.variables, *data.block]
    start = launcher(program, ranks, (BIN / "libsheaf-adios2.so",) if peer in PRELOADED else ())
    return [*start, BIN / program, mode, folder, engine, params, *sizes, sleep_ms, int(warm), data.ghosts]


def exporter(peer: str, source: Path, target: Path, ranks: int) -> list[object]:
    """Returns the command that exports the BP5 in one folder to another."""
    bp, h5 = source / "out.bp", target / "out.h5"
    if peer == "bp2h5":
        return [ENV_BIN / "bp2h5", bp, h5]
    if peer == "reorganize":
        tool = ENV_BIN / "adios2_reorganize_mpi"
        return [*launcher("adios2", ranks), tool, bp, h5, "BP5", BP5_READ, "HDF5", "", ranks, 1, 1]
    if peer == "h5py":
        return [ENV_BIN / "python", HERE / "export_gzip.py", bp, h5]
    copy = 'find "$1" -type f -print0 | xargs -0 -n1 -P"$3" cp --reflink=never -t "$2"'
    return ["sh", "-c", copy, "sh", bp, target, 1 if peer == "cp-serial" else ranks]
