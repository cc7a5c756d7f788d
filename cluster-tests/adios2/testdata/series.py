"""Usage: series.py write|read NAME

Has openPMD-api write a series of meshes and particles, or print all that it finds in one.
"""

import sys

import numpy as np
import openpmd_api as pmd


def write(name: str) -> None:
    series = pmd.Series(name, pmd.Access.create)
    series.date = "2020-01-01 00:00:00 +0000"
    if "%T" not in name:
        series.iteration_encoding = pmd.Iteration_Encoding.group_based
    for number in (0, 10, 20):
        iteration = series.write_iterations()[number]
        iteration.time = number / 4
        cells: np.ndarray = np.arange(6.0).reshape(2, 3) + number
        field = iteration.meshes["E"]["x"]
        field.reset_dataset(pmd.Dataset(cells.dtype, [2, 3]))
        field.store_chunk(cells, [0, 0], [2, 3])
        count = 2 + number
        position = iteration.particles["e"]["position"]["x"]
        position.reset_dataset(pmd.Dataset(np.dtype("float32"), [count]))
        position.store_chunk([0], [count]).current_buffer()[:] = np.arange(count, dtype="float32")
        offset = iteration.particles["e"]["positionOffset"]["x"]
        offset.reset_dataset(pmd.Dataset(np.dtype("float32"), [count]))
        offset.make_constant(np.float32(1))
        iteration.close()
    series.close()


def read(name: str) -> None:
    series = pmd.Series(name, pmd.Access.read_only)
    print(series.iteration_encoding, series.date)
    for number, iteration in series.iterations.items():
        electrons = iteration.open().particles["e"]
        records = [iteration.meshes["E"]["x"], electrons["position"]["x"], electrons["positionOffset"]["x"]]
        chunks = [record.load_chunk() for record in records]
        series.flush()
        print(number, iteration.time, iteration.meshes["E"].grid_spacing, *(chunk.tolist() for chunk in chunks))
    series.close()


{"write": write, "read": read}[sys.argv[1]](sys.argv[2])
