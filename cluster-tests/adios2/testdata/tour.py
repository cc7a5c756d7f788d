"""Writes out.bp through ADIOS2's Python interface, appends to it, and reads it back."""

import adios2
import numpy as np

if adios2.is_built_with_mpi:
    from mpi4py import MPI

    rank, size, comm = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size, [MPI.COMM_WORLD]
else:
    rank, size, comm = 0, 1, []

for mode in "wa":
    with adios2.Stream("out.bp", mode, *comm) as stream:
        stream.write_attribute("title", "a tour")
        stream.write_attribute("spacing", np.array([0.5, 0.25]))
        for _ in stream.steps(2):
            cells = np.arange(6).reshape(2, 3) + 10 * stream.current_step() + rank
            for dtype in ("int8", "uint16", "float32", "complex128"):
                stream.write(dtype, cells.astype(dtype), [2 * size, 3], [2 * rank, 0], [2, 3])
            stream.write("mine", cells, [], [], [2, 3])
            stream.write("list", [1.5, 2.5], [2 * size], [2 * rank], [2])
            stream.write("time", 0.5 * stream.current_step())
            stream.write("mode", mode)

with adios2.FileReader("out.bp", *comm) as reader:
    np.testing.assert_array_equal(reader.read("int8", [2 * rank, 0], [2, 3], step_selection=[3, 1]), cells)
