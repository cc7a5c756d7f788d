"""Has openPMD-api write the same fields and particles in each of its encodings. check_meshes.py knows the values."""

from typing import Any

import numpy as np
import openpmd_api as pmd

MICRON = 1e-6


def store(component: Any, values: np.ndarray, unit: float = 1.0) -> None:
    component.reset_dataset(pmd.Dataset(values.dtype, values.shape))
    component.store_chunk(np.ascontiguousarray(values))
    component.unit_SI = unit


def constant(component: Any, value: float, shape: list[int], unit: float = 1.0) -> None:
    component.reset_dataset(pmd.Dataset(np.dtype("float64"), shape))
    component.make_constant(value)
    component.unit_SI = unit


def grid(
    record: Any, labels: str, shape: list[int], spacing: list[float], offset: list[float], position: float
) -> dict[str, np.ndarray]:
    """Describes a record's grid, and returns the positions of its values in microns."""
    record.axis_labels, record.grid_spacing, record.grid_global_offset, record.grid_unit_SI = (
        list(labels),
        spacing,
        offset,
        MICRON,
    )
    axes = [start + (np.arange(count) + position) * step for count, step, start in zip(shape, spacing, offset)]
    return dict(zip(labels, np.meshgrid(*axes, indexing="ij")))


def fields(iteration: Any, number: int) -> None:
    # The window moves along z.
    shape, spacing, offset = [12, 8, 20], [0.5, 0.25, 1.0], [-3.0, -1.0, float(number)]
    e = iteration.meshes["E"]
    at = grid(e, "xyz", shape, spacing, offset, 0)
    store(e["x"], at["x"] + 10 * at["y"] + 100 * at["z"], 2.0)
    store(e["y"], np.sin(at["z"] / 2) * np.exp(-(at["x"] ** 2) / 4))
    constant(e["z"], 7.0, shape, 3.0)
    for component in "xyz":
        e[component].position = [0.0, 0.0, 0.0]

    rho = iteration.meshes["rho"]
    at = grid(rho, "zx", [6, 4], [2.0, 1.5], [float(number), -3.0], 0.5)
    store(rho[pmd.Mesh_Record_Component.SCALAR], at["x"] * at["z"])
    rho[pmd.Mesh_Record_Component.SCALAR].position = [0.5, 0.5]


def particles(iteration: Any, number: int) -> None:
    index = np.arange(200 + 10 * number)
    electrons = iteration.particles["electrons"]
    store(electrons["position"]["x"], 2 * np.cos(index / 8), MICRON)
    store(electrons["position"]["y"], 2 * np.sin(index / 8), MICRON)
    store(electrons["position"]["z"], (index % 10 / 8).astype("float32"), MICRON)
    constant(electrons["positionOffset"]["x"], 0.0, [len(index)])
    constant(electrons["positionOffset"]["y"], 4.0, [len(index)], MICRON)
    store(electrons["positionOffset"]["z"], (index // 10).astype("int32"), 1.25 * MICRON)
    store(electrons["id"][pmd.Record_Component.SCALAR], index.astype("uint64") + 2**60)
    constant(electrons["charge"][pmd.Record_Component.SCALAR], -1.0, [len(index)], 1.6e-19)
    for factor, component in enumerate("xyz"):
        store(electrons["momentum"][component], index * float(factor))

    # The ions are gone in the last iteration.
    ions = iteration.particles["ions"]
    count = (20 - number) // 5
    for component in "xz":
        if count:
            store(ions["position"][component], np.arange(float(count)), MICRON)
        else:
            ions["position"][component].make_empty(np.dtype("float64"), 1)
        constant(ions["positionOffset"][component], 0.0, [count])


def write(name: str, encoding: Any, streaming: bool = True) -> None:
    series = pmd.Series(name, pmd.Access.create)
    series.iteration_encoding = encoding
    for number in (0, 5, 20):
        iteration = series.write_iterations()[number] if streaming else series.iterations[number]
        iteration.time, iteration.time_unit_SI = number / 4, 1e-15
        fields(iteration, number)
        particles(iteration, number)
        if streaming:
            iteration.close()
        else:
            series.flush()
    series.close()


write("groups.bp", pmd.Iteration_Encoding.group_based)
write("flushed.bp", pmd.Iteration_Encoding.group_based, streaming=False)
write("variables.bp", pmd.Iteration_Encoding.variable_based)
write("file_%T.bp", pmd.Iteration_Encoding.file_based)
