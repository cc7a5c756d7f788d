"""Writes meshes as other projects describe them, and checks what VTK reads. vtkhdf_test.go runs this."""

import unittest
from typing import Any

import numpy as np
from viewer import close, same
from vtkhdf_test import Step, export, lattice, ramp, refused, write

import sheaf

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])


def arrays(tag: str, *names: str) -> str:
    """Return an element of vtk.xml. "name=a b" is an array whose text is "a b"."""
    parts = (name.partition("=") for name in names)
    return (
        f"<{tag}>"
        + "".join(f'<DataArray Name="{name}">\n {text} </DataArray>' for name, _, text in parts)
        + f"</{tag}>"
    )


def unstructured(*elements: str) -> dict[str, str]:
    piece = '<Piece NumberOfPoints="NumberOfNodes" NumberOfCells="NumberOfCells">' + "".join(elements) + "</Piece>"
    head = '\n <?xml version="1.0"?><VTKFile type="UnstructuredGrid">'
    return {"vtk.xml": f"{head}<UnstructuredGrid>{piece}</UnstructuredGrid></VTKFile>"}


def image(extent: str, *elements: str) -> dict[str, str]:
    head = f'<ImageData WholeExtent="{extent}" Origin="1 2 3" Spacing="0.5 2 4">'
    return {"vtk.xml": f'<VTKFile type="ImageData">{head}<Piece>{"".join(elements)}</Piece></ImageData></VTKFile>'}


MESH = arrays("Points", "geometry"), arrays("Cells", "connectivity", "types")


class VTKXML(unittest.TestCase):
    def test_dolfinx_with_a_reused_mesh(self) -> None:
        mesh = {
            "geometry": [CORNERS, CORNERS[:3] + 1],
            "types": np.uint32(69),
            "NumberOfNodes": np.array([4, 3]),
            "connectivity": [np.array([[3, 0, 1, 2], [3, 0, 2, 3]]), np.array([[3, 2, 1, 0]])],
        }
        steps: list[Step] = [
            {
                "step": 0.5 + n,
                "u": [ramp(4, 3, start=n), ramp(3, 3, start=-n)],
                "k": [ramp(2, 1, start=n), ramp(1, 1)],
                "vtkGhostType": [np.zeros((4, 1), "u1"), np.array([[1], [0], [0]], "u1")],
            }
            for n in range(3)
        ]
        description = unstructured(
            *MESH, arrays("PointData", "TIME=step", "vtkGhostType", "u"), arrays("CellData", "k")
        )
        write(description, steps[0] | mesh, *steps[1:])
        for flags, numbers in ([], [0, 1, 2]), (["--step", "1:"], [1, 2]):
            viewer = export(*flags)
            same(viewer.times, np.add(numbers, 0.5))
            for frame, n in enumerate(numbers):
                first, second = viewer.parts(frame)
                assert first.cells() == [(69, [0, 1, 2]), (69, [0, 2, 3])] and second.cells() == [(69, [2, 1, 0])]
                same(second.points, CORNERS[:3] + 1)
                same(second.on_points["u"], ramp(3, 3, start=-n))
                same(second.on_points["vtkGhostType"], [1, 0, 0])
                same(first.on_cells["k"], [n, n + 1])

    def test_mfem_with_a_mesh_that_is_refined(self) -> None:
        def step(time: float, points: int) -> Step:
            return {"TIME": time, "p": [ramp(points, start=time)], "v/full": [ramp(2, points)], "high/full": [ramp(9)]}

        def mesh(points: int, *cells: list[int]) -> Step:
            return {"vertices": [CORNERS[:points, :2]], "types": np.uint32(5), "connectivity": [np.array(cells, "u8")]}

        description = unstructured(
            arrays("Points", "vertices"), MESH[1], arrays("PointData", "p", "v/full", "high/full", "TIME=TIME")
        )
        write(
            description,
            step(1.0, 3) | mesh(3, [3, 0, 1, 2]),
            step(2.0, 4) | mesh(4, [3, 0, 1, 2], [3, 2, 3, 0]),
            step(4.0, 4),
        )
        viewer = export(says='"high/full" (its shape is [9] where the mesh has [4])')
        same(viewer.times, [1, 2, 4])
        for frame, points in enumerate([3, 4, 4]):
            (p,) = viewer.parts(frame)
            same(p.points, CORNERS[:points])
            assert len(p.cells()) == points - 2
            same(p.on_points["p"], ramp(points, start=2**frame))
            same(p.on_points["v_full"], np.pad(ramp(2, points).T, [(0, 0), (0, 1)]))

    def test_flat_cells_and_an_array_for_each_component(self) -> None:
        columns = {"x": [CORNERS[:, 0]], "y": [CORNERS[:, 1]]}
        mixed = [(5, [0, 1, 2]), (3, [2, 3])]
        forms: list[tuple[Step, Any]] = [
            ({"connectivity": [np.array([2, 0, 1, 2, 2, 3])], "types": 3}, [(3, [0, 1]), (3, [2, 3])]),
            ({"connectivity": [np.array([3, 0, 1, 2, 2, 2, 3])], "types": [np.array([5, 3])]}, mixed),
            (
                {
                    "connectivity": [np.array([0, 1, 2, 2, 3])],
                    "types": [np.array([5, 3])],
                    "offsets": [np.array([3, 5])],
                },
                mixed,
            ),
        ]
        for cells, want in forms:
            write(
                unstructured(arrays("Points", "at=x y"), arrays("Cells", *cells), arrays("PointData", "swapped=y x")),
                columns | cells,
            )
            (p,) = export().parts()
            assert p.cells() == want
            same(p.points, CORNERS)
            same(p.on_points["swapped"], CORNERS[:, [1, 0, 2]])

    def test_gray_scott(self) -> None:
        also = {"Fides_Data_Model": "uniform", "Fides_Dimension_Variable": "U"}
        z, y, x = 3 + 4 * (np.arange(2) + 0.5), 2 + 2 * (np.arange(3) + 0.5), 1 + 0.5 * (np.arange(4) + 0.5)
        for extent in "0 2 0 3 0 4", "0 4 0 3 0 2", "0 3 0 4 0 5":
            steps = ({"U": ramp(2, 3, 4, start=n), "step": 10 * n} for n in (1, 2))
            write(also | image(extent, arrays("CellData", "U", "TIME=step")), *steps)
            viewer = export()
            same(viewer.times, [10, 20])
            (p,) = viewer.parts(1)
            close(p.centres(), lattice(z, y, x))
            same(p.on_cells["U"], ramp(24, start=2))
        (p,) = export("--box", "1:,:,1:3").parts(0)
        close(p.centres(), lattice(z[1:], y, x[1:3]))
        same(p.on_cells["U"], ramp(2, 3, 4, start=1)[1:, :, 1:3].ravel())

    def test_a_plane_of_flat_arrays_and_vectors(self) -> None:
        write(image("2 5 0 2 0 0", arrays("PointData", "flat", "v")), {"flat": ramp(12), "v": ramp(3, 4, 3)})
        (p,) = export().parts()
        close(p.points, lattice([3], [2, 4, 6], [2, 2.5, 3, 3.5]))
        same(p.on_points["flat"], ramp(12))
        same(p.on_points["v"], ramp(12, 3))

    def test_faults(self) -> None:
        step = {
            "geometry": [CORNERS],
            "connectivity": [np.array([3, 0, 1, 2, 4, 0, 1, 2, 3])],
            "types": 7,
            "line": ramp(5),
        }
        for description, cause in (
            ({"vtk.xml": "<VTKFile"}, "the attribute vtk.xml: it is not XML"),
            ({"vtk.xml": '<VTKFile type="PolyData"/>'}, '"PolyData"'),
            (unstructured(arrays("Points", "geometri")), "geometry"),
            (unstructured(MESH[0], arrays("Cells", "types")), "lack the array connectivity"),
            (unstructured(*MESH), "does not tell where its cells end"),
            (image("0 1 0 1", arrays("PointData", "line")), "6 for WholeExtent"),
            (image("0 1 0 1 0 1", arrays("PointData", "line")), "do not fill the extent"),
        ):
            write(description, step)
            refused(cause)


def fides(model: str, **fields: str) -> dict[str, Any]:
    return {
        "Fides_Data_Model": model,
        "Fides_Variable_List": list(fields),
        "Fides_Variable_Associations": list(fields.values()),
    }


class Fides(unittest.TestCase):
    def test_uniform(self) -> None:
        place = {
            "Fides_Dimension_Variable": "T",
            "Fides_Origin": [1.0, 2, 3],
            "Fides_Spacing": [0.5, 2, 4],
            "Fides_Time_Variable": "t",
        }
        steps = ({"T": ramp(2, 3, 4, start=t), "c": ramp(1, 2, 3), "sum": ramp(2), "t": t} for t in (0.25, 0.75))
        write(fides("uniform", T="points", c="cell_set", sum="field_data") | place, *steps)
        viewer = export(says='"sum" (its association is "field_data"')
        same(viewer.times, [0.25, 0.75])
        (p,) = viewer.parts(1)
        close(p.points, lattice([3, 7], [2, 4, 6], [1, 1.5, 2, 2.5]))
        same(p.on_points["T"], ramp(24, start=0.75))
        same(p.on_cells["c"], ramp(6))

    def test_uniform_blocks_as_fides_writes_them(self) -> None:
        def joined(*blocks: Any) -> tuple[Any, ...]:
            return tuple(map(np.array, blocks))

        place = {"Fides_Dimensions": "dims", "Fides_Origin": "origin", "Fides_Spacing": "spacing"}
        write(
            fides("uniform", T="points") | place,
            {
                "dims": joined([3, 2, 2], [2, 2, 2]),
                "origin": joined([0.0, 0, 0], [5.0, 6, 7]),
                "spacing": joined([1.0, 1, 1], [1.0, 2, 3]),
                "T": joined(ramp(12), ramp(8, start=12)),
            },
        )
        parts = export().parts()
        want = lattice([0, 1], [0, 1], [0, 1, 2]), lattice([7, 10], [6, 8], [5, 6])
        close(np.concatenate([p.points for p in parts]), np.concatenate(want))
        same(np.concatenate([p.on_points["T"] for p in parts]), ramp(20))

    def test_rectilinear(self) -> None:
        axes = {"z": np.array([0, 9.0]), "y": np.array([1, 2, 4.0]), "east": np.array([0, 1, 3, 7.0])}
        place = {"Fides_Dimension_Variable": "T", "Fides_X_Variable": "east"}
        write(fides("rectilinear", T="points") | place, axes | {"T": ramp(2, 3, 4)}, {"T": ramp(2, 3, 4, start=1)})
        (p,) = export().parts(1)
        same(p.points, lattice(*axes.values()))
        same(p.on_points["T"], ramp(24, start=1))
        (p,) = export("--box", ":,1:,1::2").parts(1)
        same(p.points, lattice([0, 9], [2, 4], [1, 7]))
        same(p.on_points["T"], ramp(2, 3, 4, start=1)[:, 1:, 1::2].ravel())

    def test_dolfinx(self) -> None:
        single = {"Fides_Cell_Type": "triangle", "Fides_Time_Variable": "step", "Fides_Coordinates_Variable": "points"}
        first = {"points": [CORNERS], "connectivity": [np.array([0, 1, 2, 0, 2, 3])], "u": [ramp(4, 1)], "step": 0.0}
        write(fides("unstructured_single", u="points") | single, first, {"u": [-ramp(4, 1)], "step": 0.1})
        viewer = export()
        same(viewer.times, [0, 0.1])
        (p,) = viewer.parts(1)
        assert p.cells() == [(5, [0, 1, 2]), (5, [0, 2, 3])]
        same(p.on_points["u"], -ramp(4))

    def test_each_block_of_a_global_array_numbers_its_own_points(self) -> None:
        write(
            fides("unstructured", k="cell_set"),
            {
                "points": (CORNERS, CORNERS[:2] + 5),
                "connectivity": (np.array([0, 1, 2, 3, 1, 2, 3]), np.array([1, 0])),
                "cell_types": (np.array([9, 5]), np.array([3])),
                "num_verts": (np.array([4, 3]), np.array([2])),
                "k": (ramp(2), ramp(1, start=2)),
            },
        )
        first, second = export().parts()
        assert first.cells() == [(9, [0, 1, 2, 3]), (5, [1, 2, 3])] and second.cells() == [(3, [1, 0])]
        same(second.points, CORNERS[:2] + 5)
        same(second.on_cells["k"], [2])

    def test_faults(self) -> None:
        step = {
            "points": [CORNERS],
            "connectivity": [np.array([0, 1, 2])],
            "T": ramp(2, 2),
            "local": [ramp(2, 2), ramp(2, 2)],
        }
        for description, cause in (
            (fides("xgc", T="points"), '"xgc"'),
            (fides("uniform", T="points"), "needs Fides_Dimension_Variable"),
            (
                fides("uniform", T="points") | {"Fides_Dimension_Variable": "T", "Fides_Spacing": [0.0, 1, 1]},
                "the spacing [0 1 1]",
            ),
            (fides("uniform", local="points") | {"Fides_Dimension_Variable": "local"}, "would all lie at one origin"),
            (fides("unstructured_single", T="points") | {"Fides_Cell_Type": "square"}, '"square"'),
            (fides("uniform", T="points") | {"Fides_Variable_List": ["T", "U"]}, "2 names in Fides_Variable_List"),
        ):
            write(description, step)
            refused(cause)


def record(path: str, labels: str, spacing: list[float], offset: list[float], **more: Any) -> dict[str, Any]:
    """Return the attributes of a mesh record of openPMD."""
    given = {
        "axisLabels": list(labels),
        "gridSpacing": spacing,
        "gridGlobalOffset": offset,
        "geometry": "cartesian",
        **more,
    }
    return {f"{path}/{key}": value for key, value in given.items()}


def constant(path: str, value: float, *shape: int) -> dict[str, Any]:
    return {f"{path}/value": value, f"{path}/shape": np.array(shape, "u8")}


SERIES = {"openPMD": "1.1.0", "iterationEncoding": "groupBased", "meshesPath": "fields/", "particlesPath": "particles/"}


class OpenPMD(unittest.TestCase):
    def test_groups_in_one_step_or_several(self) -> None:
        attributes: dict[str, Any] = dict(SERIES)
        steps = []
        for n in 0, 5, 10:
            at = f"/data/{n}"
            attributes |= {f"{at}/time": n + 1.0, f"{at}/timeUnitSI": 0.5, f"{at}/fields/E/x/unitSI": 2.0}
            attributes |= record(f"{at}/fields/E", "xyz", [1.0, 2, 3], [n, 0.0, 0], gridUnitSI=0.5)
            attributes |= constant(f"{at}/fields/E/z", 7, 2, 3, 4)
            steps.append({f"{at}/fields/E/x": ramp(2, 3, 4, start=n)})
        for written in [steps[0] | steps[1] | steps[2]], steps:
            write(attributes, *written)
            viewer = export()
            same(viewer.times, [0.5, 3, 5.5])
            for frame in range(3):
                (p,) = viewer.parts(frame)
                i, j, k = (p.points / [0.5, 1, 1.5] - [5 * frame, 0, 0]).T
                close(
                    p.on_points["E"],
                    np.column_stack([2 * (12 * i + 4 * j + k + 5 * frame), np.zeros(24), np.full(24, 7)]),
                )
        (p,) = export("--step", "-1").parts()  # the first iteration is no constant
        assert p.points[:, 0].min() == 5

    def test_variables_with_species_that_come_and_go(self) -> None:
        def iteration(n: int, *species: str) -> Step:
            attributes: dict[str, Any] = {"/data/time": float(n), "__openPMD_groups/data": n}
            step: Step = {}
            for name in species:
                at = f"/data/particles/{name}"
                for group, value in ("positionOffset/z", n), ("position/y", 1), ("mass", 3):
                    attributes |= constant(f"{at}/{group}", value, n + 2) | {f"__openPMD_groups{at}/{group}": n}
                attributes |= {f"{at}/position/z/unitSI": 0.5, f"{at}/positionOffset/x/unitSI": 10.0}
                step |= {
                    f"{at}/{component}": ramp(n + 2) for component in ("position/x", "position/z", "positionOffset/x")
                }
                step[f"{at}/particlePatches/numParticles"] = np.array([n + 2])
            return step | {"@" + name: value for name, value in attributes.items()}

        write(
            SERIES | {"iterationEncoding": "variableBased"},
            iteration(0, "e", "ion"),
            iteration(1, "e"),
            iteration(2, "e", "muon"),
        )
        viewer = export()
        for n, present in enumerate([["e", "ion"], ["e"], ["e", "muon"]]):
            meshes = {name: parts[0] for name, parts in viewer.meshes(n).items() if parts and len(parts[0].points)}
            assert list(meshes) == present, meshes
            for p in meshes.values():
                close(p.points, np.outer(ramp(n + 2), [11, 0, 0.5]) + [0, 1, n])
                same(p.on_points["mass"], [3] * (n + 2))

    def test_staggered_components_in_the_order_of_fortran(self) -> None:
        at = "/data/0/fields"
        attributes = record(f"{at}/B", "xy", [1.0, 10], [0.0, 100], dataOrder="F")
        attributes |= {f"{at}/B/x/position": [0, 0.5], f"{at}/B/y/position": [0.5, 0]}
        attributes |= record(f"{at}/s", "xy", [1.0, 1], [0.0, 0], geometry="spherical")
        write(SERIES | attributes, {f"{at}/B/x": ramp(2, 3), f"{at}/B/y": -ramp(2, 3), f"{at}/s": ramp(2, 3)})
        meshes = export(says="its geometry is spherical").meshes()
        close(meshes["B_x"][0].points, lattice([105, 115], [0, 1, 2]))
        close(meshes["B_y"][0].points, lattice([100, 110], [0.5, 1.5, 2.5]))
        same(meshes["B_y"][0].on_points["B_y"], -ramp(6))

    def test_azimuthal_modes(self) -> None:
        at, modes = "/data/0/fields/E", ramp(5, 2, 3)
        write(
            SERIES | record(at, "zr", [2.0, 1], [0.0, 0], geometry="thetaMode"), {f"{at}/r": modes, f"{at}/t": -modes}
        )
        (p,) = export().parts()
        close(p.points, lattice([0, 2], [0], [0, 1, 2]))
        close(p.on_points["E"], np.outer(modes[0] + modes[1] + modes[3], [1, -1, 0]))

    def test_levels_of_warpx(self) -> None:
        with sheaf.Writer("in.bp", mode="w") as w, w.step() as s:
            for name, cells, boxes in ("rho", 4, [(0, 4)]), ("rho_lvl1", 8, [(0, 2), (4, 4)]):
                at, h = f"/data/0/fields/{name}", 4 / cells
                for key, value in (SERIES | record(at, "zyx", [h] * 3, [0.0, 0, 10], position=[0.5] * 3)).items():
                    w.attribute(key, value)
                x = np.broadcast_to(10 + h * (np.arange(cells) + 0.5), [cells] * 3)
                for start, count in boxes:
                    s.put(at, x[:count, :count, start : start + count].copy(), shape=[cells] * 3, start=[start] * 3)
        viewer = export()
        assert viewer.output(0).GetNumberOfLevels() == 2
        same([p.points.min(axis=0) for p in viewer.parts()], [[10, 0, 0], [10, 0, 0], [12, 2, 2]])
        for p in viewer.parts():
            close(p.on_cells["rho"], p.centres()[:, 0])


if __name__ == "__main__":
    unittest.main()
