"""Writes the samples of BP5, with three ranks. See README.md."""

import adios2.bindings as adios2
import numpy as np
from mpi4py import MPI

SYNC = adios2.Mode.Sync
JOINED, LOCAL_VALUE = 2**64 - 2, 2**64 - 3
RAMP = np.arange(603) / 4
rank = MPI.COMM_WORLD.rank


def begin(
    communicator: MPI.Comm, path: str, mode: adios2.Mode, **parameters: str
) -> tuple[adios2.ADIOS, adios2.IO, adios2.Engine]:
    adios = adios2.ADIOS(communicator)
    io = adios.DeclareIO("out")
    io.SetEngine("BP5")
    io.SetParameters({"Profile": "Off", **parameters})
    return adios, io, io.Open(path, mode)


def job(communicator: MPI.Comm, mode: adios2.Mode, steps: range) -> None:
    ranks = communicator.size
    _adios, io, engine = begin(communicator, "adios2_bp5.bp", mode, NumAggregators="2", NumSubFiles="2")
    io.DefineAttribute("phase", f"from step {steps.start}")
    io.DefineAttribute("grid/spacing", np.array([0.5, 0.25]))
    grid = io.DefineVariable("grid", np.zeros(1), [ranks, 4], [rank, 0], [1, 4])
    rows = io.DefineVariable("rows", np.zeros(1, np.int32), [JOINED, 2], [], [rank, 2])
    own = io.DefineVariable("own", np.zeros(1, np.int16), [], [], [rank + 1])
    each = io.DefineVariable("each", np.zeros(1, np.int64), [LOCAL_VALUE], [], [])
    label = io.DefineVariable("label")
    for step in steps:
        engine.BeginStep()
        engine.Put(grid, np.arange(4.0) + 4 * rank + 100 * step, SYNC)
        engine.PerformDataWrite()
        engine.Put(rows, np.full((rank, 2), 10 * step + rank, np.int32), SYNC)
        engine.Put(own, np.full(rank + 1, step, np.int16), SYNC)
        if rank > 0:
            engine.Put(each, np.array([10 * step + rank]), SYNC)
            engine.Put(label, f"step {step} by {rank}")
        engine.EndStep()
    engine.Close()


def odd() -> None:
    adios, io, engine = begin(MPI.COMM_SELF, "adios2_bp5_odd.bp", adios2.Mode.Write, FlattenSteps="true")
    halves = io.DefineVariable("halves", RAMP, [4], [0], [2])
    for step in range(2):
        engine.BeginStep()
        halves.SetSelection([[2 * step], [2]])
        engine.Put(halves, RAMP[2 * step : 2 * step + 2], SYNC)
        engine.EndStep()
    engine.BeginStep()
    for name, values, operator, parameters in [
        ("picture", np.zeros((16, 16), np.uint32), "png", {}),
        ("bzip2", RAMP, "bzip2", {}),
        ("none", RAMP, "null", {}),
        ("zfp", RAMP, "zfp", {"accuracy": "0.1"}),
    ]:
        variable = io.DefineVariable(name, values, list(values.shape), [0] * values.ndim, list(values.shape))
        if operator:
            variable.AddOperation(adios.DefineOperator(name, operator, {}), parameters)
        engine.Put(variable, values, SYNC)
    engine.EndStep()
    engine.Close()


job(MPI.COMM_WORLD, adios2.Mode.Write, range(2))
pair = MPI.COMM_WORLD.Split(rank // 2)
if rank < 2:
    job(pair, adios2.Mode.Append, range(2, 3))
if rank == 0:
    odd()
