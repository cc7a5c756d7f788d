"""Usage: check_meshes.py FILE.vtkhdf...

Has VTK read the exports of what elements.py and plasma.py write, and checks each value by its position.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from viewer import Part, Viewer, close

LAGRANGE_TRIANGLE, LAGRANGE_HEXAHEDRON = 69, 72
MICRON = 1e-6


def frames(path: Path, times: list[float]) -> Iterator[list[Part]]:
    viewer = Viewer(str(path))
    if len(times) > 1:
        np.testing.assert_allclose(viewer.times, times, rtol=1e-15)
    for frame in range(len(times)):
        yield [part for part in viewer.parts(frame) if len(part.points)]


def check_cover(parts: list[Part], cell_type: int, count: int, measure: str, total: float) -> None:
    """Checks that the cells fill the domain. Each rank has copies of its neighbours' cells, which count once."""
    sizes: dict[tuple[float, ...], float] = {}
    for part in parts:
        assert {kind for kind, _ in part.cells()} == {cell_type}
        sizes.update(zip(map(tuple, part.centres().round(9)), part.sizes(measure)))
    assert len(sizes) == count, len(sizes)
    close(list(sizes.values()), [total / count] * count)


def check_owners(parts: list[Part], count: int) -> None:
    """Checks that each point is a ghost on all ranks but one."""
    owned = np.concatenate(
        [part.on_points["vtkOriginalPointIds"][part.on_points["vtkGhostType"] == 0] for part in parts]
    )
    assert sorted(owned) == list(range(count))


def finite_elements(check: Callable[[float, list[Part]], None]) -> Callable[[Path], None]:
    def run(path: Path) -> None:
        times = [0.0, 0.5, 1.25]
        for time, parts in zip(times, frames(path, times), strict=True):
            check(time, parts)

    return run


@finite_elements
def reused(time: float, parts: list[Part]) -> None:
    check_cover(parts, LAGRANGE_TRIANGLE, 128, "Area", 1)
    check_owners(parts, 17 * 17)
    for part in parts:
        x, y, _ = part.points.T
        close(part.on_points["u"], np.sin(4 * x + time) * y)
        x, y, _ = part.centres().T
        close(part.on_cells["k"], x + 2 * y + time)


@finite_elements
def vector(time: float, parts: list[Part]) -> None:
    check_owners(parts, 17 * 17)
    for part in parts:
        x, y, z = part.points.T
        close(part.on_points["v"], np.stack([-y, x + time, z], axis=1))


@finite_elements
def moving(time: float, parts: list[Part]) -> None:
    check_cover(parts, LAGRANGE_HEXAHEDRON, 24, "Volume", 1 + time)
    for part in parts:
        x, _, z = part.points.T
        close(part.on_points["w_real"] + 1j * part.on_points["w_imag"], x + 1j * (z + time))


def bare(path: Path) -> None:
    (parts,) = frames(path, [0.0])
    check_cover(parts, LAGRANGE_TRIANGLE, 2, "Area", 1)


def check_fields(number: int, electric: Part, density: Part) -> None:
    x, y, z = electric.points.T / MICRON
    assert len(x) == 12 * 8 * 20
    close(np.array(electric.dataset.GetBounds()) / MICRON, [-3, 2.5, -1, 0.75, number, number + 19])
    want = [2 * (x + 10 * y + 100 * z), np.sin(z / 2) * np.exp(-(x**2) / 4), np.full(len(x), 21)]
    close(electric.on_points["E"], np.transpose(want))

    x, _, z = density.centres().T / MICRON
    close(np.array(density.dataset.GetBounds()) / MICRON, [-3, 3, 0, 0, number, number + 12])
    close(density.on_cells["rho"], x * z)


def check_particles(number: int, electrons: Part, ions: list[Part]) -> None:
    index = np.arange(200 + 10 * number)
    close(electrons.points / MICRON, np.transpose([2 * np.cos(index / 8), 4 + 2 * np.sin(index / 8), index / 8]))
    assert electrons.on_points["id"].tolist() == (index + 2**60).tolist()
    assert electrons.on_points["charge"].tolist() == [-1.6e-19] * len(index)
    close(electrons.on_points["momentum"], np.outer(index, [0, 1, 2]))
    count = (20 - number) // 5
    assert len(ions) == min(count, 1)
    for cloud in ions:
        close(cloud.points / MICRON, np.outer(range(count), [1, 0, 1]))


def plasma(path: Path) -> None:
    numbers = [int(path.stem[5:])] if path.stem.startswith("file_") else [0, 5, 20]
    for number, meshes in zip(numbers, frames(path, [number / 4 * 1e-15 for number in numbers]), strict=True):
        electric, density, electrons, *ions = meshes
        check_fields(number, electric, density)
        check_particles(number, electrons, ions)


if __name__ == "__main__":
    CHECKS = {"reused": reused, "reused4": reused, "vector": vector, "moving": moving, "bare": bare}
    for export in map(Path, sys.argv[1:]):
        print(export)
        CHECKS.get(export.stem, plasma)(export)
