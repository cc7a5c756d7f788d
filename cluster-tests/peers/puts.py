"""Times one rank's puts from Python, and then reads every value back. It prints what bench.c does."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import adios2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bindings/python"))
import sheaf

Arrays = dict[str, Any]


def write_sheaf(path: str, params: str, arrays: Arrays, shape: list[int], steps: Iterator[int]) -> None:
    start = [0, 0, 0]
    with sheaf.Writer(path) as writer:
        for _ in steps:
            with writer.step(wait=params != "async") as step:
                for name, array in arrays.items():
                    step.put(name, array, shape, start)


def write_stream(path: str, params: str, arrays: Arrays, shape: list[int], steps: Iterator[int]) -> None:
    """Uses the interface that ADIOS2 documents for Python."""
    adios, start = adios2.Adios(), [0, 0, 0]
    io = adios.declare_io("bench")
    io.set_parameters(parameters(params))
    with adios2.Stream(io, path, "w") as stream:
        for _ in steps:
            stream.begin_step()
            for name, array in arrays.items():
                stream.write(name, array, shape, start, shape)
            stream.end_step()


def write_engine(path: str, params: str, arrays: Arrays, shape: list[int], steps: Iterator[int]) -> None:
    """Calls ADIOS2's C++ classes directly, with variables that are defined once."""
    adios = adios2.bindings.ADIOS()
    io = adios.DeclareIO("bench")
    io.SetParameters(parameters(params))
    puts = [(io.DefineVariable(name, array, shape, [0, 0, 0], shape, True), array) for name, array in arrays.items()]
    engine = io.Open(path, adios2.bindings.Mode.Write)
    for _ in steps:
        engine.BeginStep()
        for variable, array in puts:
            engine.Put(variable, array)
        engine.EndStep()
    engine.Close()


def parameters(text: str) -> dict[str, str]:
    return dict(setting.split("=") for setting in text.split(","))


def main() -> None:
    interface, folder, params = sys.argv[1:4]
    steps, variables, *shape = map(int, sys.argv[4:])
    path = f"{folder}/out.bp"
    data = np.random.default_rng(1).random((variables, *shape))
    arrays = {f"v{number:02}": array for number, array in enumerate(data)}
    stamps = data[:, :, shape[1] // 2, 0]

    def stamped() -> Iterator[int]:
        for step in range(steps):
            stamps.fill(-step - 1)
            yield step

    write = {"sheaf": write_sheaf, "stream": write_stream, "engine": write_engine}[interface]
    began = time.perf_counter()
    write(path, params, arrays, shape, stamped())
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    with adios2.FileReader(path) as reader:
        stored = np.stack([reader.read(name, step_selection=[0, steps]).reshape(steps, *shape) for name in arrays])
    for step in stamped():
        if not np.array_equal(stored[:, step], data):
            sys.exit(f"step {step} does not read back as it was written")
    print("RESULT", seconds, seconds, peak)


if __name__ == "__main__":
    main()
