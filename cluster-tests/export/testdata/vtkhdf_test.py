"""Writes each kind of mesh, exports it, and checks what VTK reads. vtkhdf_test.go runs this in an empty folder."""

import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

import numpy as np
from viewer import Viewer, close, same

import sheaf

SHEAF, EXAMPLES = os.environ["SHEAF_COMMAND"], Path(__file__).parents[3] / "examples/meshes"
Step = dict[str, Any]


def write(attributes: dict[str, Any], *steps: Step) -> None:
    """Write in.bp. An array is global, and a list has the blocks of a local array. A name with @ is an attribute."""
    with sheaf.Writer("in.bp", mode="w") as w:
        for name, value in attributes.items():
            w.attribute(name, value)
        for step in steps:
            for name in step:
                if name.startswith("@"):
                    w.attribute(name[1:], step[name])
            with w.step() as s:
                for name, value in step.items():
                    if name.startswith("@"):
                        continue
                    if isinstance(value, list):
                        for block in value:
                            s.put(name, block)
                    elif isinstance(value, tuple):
                        for block in value:
                            s.put(name, block, joined=True)
                    else:
                        s.put(name, value, shape=np.shape(value) or None)


def run(*args: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([SHEAF, *args], capture_output=True, text=True, check=False)


def export(*args: str, says: str = "") -> Viewer:
    done = run("export", "in.bp", "out.vtkhdf", "--force", "--no-sync", *args)
    assert done.returncode == 0 and says in done.stderr and bool(says) == bool(done.stderr), done.stderr
    return Viewer("out.vtkhdf")


def refused(cause: str, *args: str) -> None:
    done = run("export", "in.bp", "refused.vtkhdf", *args)
    assert done.returncode != 0 and cause in done.stderr and not list(Path().glob("*refused*")), done.stderr


def example(name: str) -> Viewer:
    done = run("run", "-n", "2", "--export", f"{name}.vtkhdf", "--", sys.executable, EXAMPLES / f"{name}.py")
    assert done.returncode == 0, done.stderr
    return Viewer(f"{name}.vtkhdf")


def ramp(*shape: int, start: float = 0) -> Any:
    return start + np.arange(np.prod(shape), dtype=float).reshape(shape)


def lattice(*axes: Any) -> Any:
    """Return the points of a grid whose axes are given with x last."""
    points = np.stack([a.ravel() for a in np.meshgrid(*axes, indexing="ij")][::-1], axis=1)
    return np.pad(points, [(0, 0), (0, 3 - len(axes))])


TRIANGLES = {"mesh_points": "xyz", "mesh_cells": "cells", "mesh_cell_type": "triangle"}
SQUARE = {"xyz": np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]), "cells": np.array([[0, 1, 2], [0, 2, 3]])}


class Examples(unittest.TestCase):
    def test_particles(self) -> None:
        viewer = example("particles")
        same(viewer.times, np.arange(1, 6) / 5)
        for frame in 0, 4, 2, 0:
            (p,), age = viewer.parts(frame), np.tile(np.arange(100 * frame + 100) / 500, 2)
            same(p.on_points["age"], age)
            close(p.points[:, :2], p.on_points["velocity"][:, :2] * age[:, None])
            assert p.cells() == [(1, [i]) for i in range(len(age))]

    def test_elements(self) -> None:
        viewer = example("elements")
        same(viewer.times, [0, 0.25, 0.5, 0.75])
        for frame in 0, 3, 1, 0:
            parts = viewer.parts(frame)
            close(sum(p.sizes("Area").sum() for p in parts), 24 * np.sin(np.pi / 24) * 3)
            for rank, p in enumerate(parts):
                x, y, z = p.points.T
                close(p.on_points["pressure"], np.sin(3 * np.arctan2(y, x) - frame) * np.hypot(x, y))
                close(p.on_points["flow"], np.column_stack([-y, x, z]) * frame)
                same(p.on_cells["owner"], [rank] * 240)

    def test_polyhedra(self) -> None:
        parts = example("polyhedra").parts()
        assert len(parts) == 2
        for p in parts:
            close(p.sizes("Volume"), [1, 1 / 6, 1 / 2])
            same(p.on_cells["material"], [1, 2, 3])

    def test_grid(self) -> None:
        viewer = example("grid")
        for frame in range(3):
            (p,) = viewer.parts(frame)
            x, y, z = p.points.T
            close(p.points, lattice(np.linspace(0, 1, 24) ** 2, np.linspace(0, 2, 40)))
            close(p.on_points["T"], np.sin(4 * x - frame) * y)
            close(p.on_points["wind"], np.column_stack([y, -x, z]))

    def test_refined(self) -> None:
        viewer = example("refined")
        for frame in 0, 2, 1, 0:
            assert viewer.output(frame).GetNumberOfLevels() == 3
            volume = 0
            for p in viewer.parts(frame):
                x, y, z = p.centres().T
                distance = (x % 1 - 0.25 - frame / 8) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2
                close(p.on_cells["density"], np.exp(-30 * distance))
                volume += p.sizes("Volume")[p.on_cells.get("vtkGhostType", np.zeros(512)) == 0].sum()
            close(volume, 2)


class Cells(unittest.TestCase):
    def test_random_meshes_of_all_types(self) -> None:
        random = np.random.default_rng(19)
        sizes = {1: 1, 3: 2, 5: 3, 7: 6, 9: 4, 10: 4, 12: 8, 24: 10, 29: 27, 69: 10, 72: 27, 42: 0}
        steps, wanted = [], []
        for counts in [9000], [3, 700, 40], [50, 2]:
            blocks = []
            for n in counts:
                types = random.choice(list(sizes), n).astype(np.int16)
                cells = [random.permutation(99)[: sizes[t] or 4] for t in types]
                faces = [
                    np.array([4, *np.insert(c[[0, 2, 1, 0, 1, 3, 1, 2, 3, 0, 3, 2]], [0, 3, 6, 9], 3)])
                    if t == 42
                    else c
                    for t, c in zip(types, cells)
                ]
                blocks.append((random.random((99, 3)), types, cells, faces, random.random((n, 9))))
            wanted.append(blocks)
            xyz, types, _, faces, stress = map(list, zip(*blocks))
            steps.append(
                {
                    "xyz": xyz,
                    "types": types,
                    "stress": stress,
                    "cells": [np.concatenate(f).astype(np.uint32) for f in faces],
                    "offsets": [np.cumsum([0, *map(len, f)]) for f in faces],
                }
            )
        write({**TRIANGLES, "mesh_cell_type": "types", "mesh_offsets": "offsets"}, *steps)
        for flags in [], ["--gzip", "1"]:
            viewer = export(*flags)
            for frame in 2, 0, 1, 2:
                parts = [p for p in viewer.parts(frame) if len(p.points)]
                for p, (xyz, types, cells, faces, stress) in zip(parts, wanted[frame], strict=True):
                    same(p.points, xyz)
                    same(p.on_cells["stress"], stress)
                    same(p.on_cells["types"], types)
                    assert p.cells() == [(t, sorted(c) if t == 42 else list(c)) for t, c in zip(types, cells)]
                    for i in np.flatnonzero(types == 42):
                        assert p.faces(i) == list(faces[i])

    def test_a_fixed_mesh_is_stored_once(self) -> None:
        xyz, cells = ramp(3000, 3), np.arange(9000).reshape(-1, 3)[:2000] % 3000

        def size(steps: list[Step]) -> int:
            write(TRIANGLES, *steps)
            viewer = export()
            for frame in 9, 0, 5:
                (p,) = viewer.parts(frame)
                same(p.points, steps[frame].get("xyz", xyz))
                same([ids for _, ids in p.cells()], cells)
                same(p.on_cells["on"], [frame] * 2000)
            return os.path.getsize("out.vtkhdf")

        fields = [{"on": np.full(2000, i, np.int8)} for i in range(10)]
        once = size([{"xyz": xyz, "cells": cells, **fields[0]}, *fields[1:]])
        assert once < 2 * xyz.nbytes + 20_000
        assert size([{"xyz": xyz, "cells": cells, **f} for f in fields]) == once
        moving = size([{"xyz": xyz + i, "cells": cells, **f} for i, f in enumerate(fields)])
        assert abs(moving - once - 9 * xyz.nbytes) < 10_000

    def test_joined_arrays_in_either_numbering(self) -> None:
        xyz, cells = SQUARE["xyz"], SQUARE["cells"]
        for second in cells, cells + 4:
            write(
                {**TRIANGLES, "mesh_base": 1}, {"xyz": (xyz, xyz + 2), "cells": (cells + 1, second + 1), "n": ramp(4)}
            )
            parts = export().parts()
            close(np.concatenate([p.centres() for p in parts])[:, 0], np.array([2, 1, 8, 7]) / 3)
            same(np.concatenate([p.on_cells["n"] for p in parts]), ramp(4))

    def test_a_chosen_step_and_variable_bring_the_mesh(self) -> None:
        write(TRIANGLES, {**SQUARE, "time": 1.0}, *({"u": ramp(4) * i, "v": ramp(4), "time": 2.0 * i} for i in (1, 2)))
        viewer = export("u", "--step", "-1")
        (p,) = viewer.parts()
        assert list(p.on_points) == ["u"] and len(p.cells()) == 2
        same(p.on_points["u"], ramp(4) * 2)
        assert viewer.output(0).GetFieldData().GetArray("Time").GetValue(0) == 4

    def test_a_field_is_nan_where_it_was_not_written(self) -> None:
        write(TRIANGLES, {**SQUARE, "u": ramp(4)}, {"u": ramp(4), "n": np.array([7, 8])}, {"u": ramp(4)})
        viewer = export(says='"n" is NaN where it was not written')
        for frame, want in enumerate([[np.nan] * 2, [7, 8], [np.nan] * 2]):
            same(viewer.parts(frame)[0].on_cells["n"], want)

    def test_a_field_that_does_not_fit_is_measured(self) -> None:
        write(TRIANGLES, {name: [value] for name, value in {**SQUARE, "u": ramp(3)}.items()})
        export(says='it has the shape [3] in block 0, where the mesh "mesh" has 4 points and 2 cells')
        write({"mesh_points": "x"}, *({"x": ramp(40), "v": ramp(n, 3)} for n in (40, 38)))
        export(says='in step 1 it has the shape [38 3], and the mesh "mesh" has 40 points')

    def test_unwritten_points_or_cells(self) -> None:
        for short in SQUARE:
            with sheaf.Writer("in.bp", mode="w") as w:
                for name, value in TRIANGLES.items():
                    w.attribute(name, value)
                with w.step() as s:
                    for name, rows in SQUARE.items():
                        s.put(name, rows[:-1] if name == short else rows, shape=rows.shape, start=(0, 0))
            refused(f"numbers of {short} were written")

    def test_faulty_descriptions(self) -> None:
        flat = {"cells": SQUARE["cells"].ravel()}
        offsets = {"mesh_offsets": "at"}
        for attributes, arrays, cause in [
            ({}, {"cells": np.array([[0, 1, 2], [0, 2, 4]])}, "cell 1 of cells: it has the point 4"),
            ({}, {"cells": np.array([[0, -1, 2]])}, "it has the point -1"),
            ({"mesh_base": 1}, {}, "numbered from 1 to 4: if the program numbers them from 0, set mesh_base to 0"),
            ({}, {"cells": SQUARE["cells"] + 1}, "set mesh_base to 1"),
            ({}, {"xyz": (SQUARE["xyz"],) * 2, "cells": (SQUARE["cells"] + 1,) * 2}, "set mesh_base to 1"),
            ({"mesh_bas": 1}, {}, "mesh_bas is unknown, and its mesh has no mesh_base"),
            ({"mesh_points": "xzy"}, {}, 'the nearest is "xyz"'),
            ({}, {"cells": ramp(2, 3)}, "cells is of type float64"),
            ({}, {"cells": np.arange(4)}, "cells has 4 numbers, and 2 cells of 3 need 6"),
            ({}, {"cells": [SQUARE["cells"]]}, "must be of one kind"),
            ({}, {"xyz": ramp(4, 4)}, "1 to 3 coordinates"),
            ({"mesh_cell_type": "quad"}, {}, "it has 3 points, and the type quad has 4"),
            ({"mesh_cell_type": "blob"}, {}, "neither an array nor one of VTK's cell types"),
            ({"mesh_cell_type": 99}, {}, "VTK has no cell type 99"),
            ({"mesh_cell_type": "polygon"}, flat, "mesh_offsets"),
            ({"mesh_cell_type": "polyhedron"}, {}, "a polyhedron has its number of faces"),
            ({"mesh_points": "nodes"}, {}, 'mesh_points names "nodes"'),
            (offsets, {**flat, "at": np.array([0, 3, 7])}, "it needs 4 numbers, and only 3 are left"),
            (offsets, {**flat, "at": np.array([0, 3, 1])}, "offsets must not fall"),
            (offsets, {**flat, "at": np.array([0, 3])}, "its 1 cells take 3"),
            (offsets, {**flat, "at": np.array([3, 6])}, "begin at 3"),
            ({"u/center": "cell"}, {"u": ramp(4)}, 'u has the shape [4], and the mesh "mesh" has 4 points and 2'),
            ({}, {"cells": np.tile(SQUARE["cells"], (2, 1)), "u": ramp(4)}, "set u/center"),
        ]:
            with self.subTest(cause):
                write({**TRIANGLES, **attributes}, {**SQUARE, **arrays})
                refused(cause)
        write({"mesh_points": "xyz", "mesh_cell_type": "triangle"}, SQUARE)
        refused("need mesh_cells")
        write({"mesh_point": "xyz"}, {"xyz": ramp(40, 3)})
        refused('"mesh_point" is unknown, and is ignored: the nearest is "mesh_points"')
        write(TRIANGLES, SQUARE)
        refused("a box cuts only", "--box", ":2,:")
        refused("cannot be a link", "--link")
        refused("needs no XDMF", "--xdmf")


class Grids(unittest.TestCase):
    def test_images(self) -> None:
        for shape in (3, 4), (2, 3, 4), (1, 5, 4), (4, 1, 5), (1, 1), (40, 50, 70):
            origin, spacing = [1, 2, 3][: len(shape)], [0.5, -2, 4][: len(shape)]
            steps = [{"T": ramp(*shape, start=i), "v": ramp(*shape, 3).astype(np.int16)} for i in range(2)]
            write({"T/origin": origin, "T/spacing": spacing, "v/components": "last"}, *steps)
            for flags in [], ["--gzip", "1", "--step", "1"], ["--gzip", "1"]:
                (p,) = export(*flags).parts(1)
                assert p.kind == "vtkImageData"
                close(p.points, lattice(*(o + h * np.arange(n) for o, h, n in zip(origin, spacing, shape))))
                same(p.on_points["T"], steps[1]["T"].ravel())
                same(p.on_points["v"], steps[1]["v"].reshape(-1, 3))

    def test_going_back_in_time(self) -> None:
        for kind, attributes, positions in [
            ("vtkImageData", {}, {}),
            ("vtkRectilinearGrid", {"T/dimensions": "y x"}, {"y": ramp(3) ** 2}),
            ("vtkStructuredGrid", {"T/coordinates": "x y"}, {"x": ramp(3, 2), "y": ramp(3, 2) ** 2}),
        ]:
            steps = [{"T": ramp(3, 2, start=i), "c": ramp(2, 1, start=i)} for i in range(3)]
            write({**attributes, "c/center": "cell"}, {**steps[0], **positions, "land": ramp(3, 2)}, *steps[1:])
            export()
            for first in range(3):
                viewer = Viewer("out.vtkhdf")
                for frame in first, 0, 1, 2, 1, 0, first:
                    (p,) = viewer.parts(frame)
                    assert p.kind == kind and len(p.points) == 6
                    same(p.on_points["T"], ramp(6, start=frame))
                    same(p.on_points["land"], ramp(6))
                    same(p.on_cells["c"], ramp(2, start=frame))

    def test_packed_values_are_unpacked(self) -> None:
        packed = (ramp(400, 400) % 100).astype(np.int16)
        write({"T/scale_factor": 0.5, "T/add_offset": 200.0, "T/_FillValue": 7}, {"T": packed})
        same(export().parts()[0].on_points["T"], np.where(packed == 7, np.nan, 200 + packed / 2).ravel())

    def test_a_programs_own_attributes_are_no_description(self) -> None:
        write({"mesh_points": 12, "mesh_cells": 6, "mesh_file": "box.msh"}, {"T": ramp(3, 4)})
        same(export().parts()[0].on_points["T"], ramp(12))

    def test_step_numbers_for_times_are_remarked_on(self) -> None:
        write({"T/center": "face"}, *({"T": ramp(3, 4), "Time": 0.5 * i} for i in range(2)))
        same(export(says='no scalar named "time"').times, [0, 1])
        export(says='"T/center" is ignored')

    def test_refined_blocks_in_a_plane(self) -> None:
        blocks = np.array([[0, 0, 0], [1, 3, 6]])
        attributes = {"mesh_blocks": "blocks", "mesh_refinement": 3, "mesh_origin": [10, 20], "at/center": "point"}
        write(attributes, {"blocks": blocks, "v": [ramp(2, 4, 2), ramp(3, 6, 2)], "at": [ramp(3, 5), ramp(4, 7)]})
        coarse, fine = export().parts()
        close(fine.points, lattice(11 + ramp(4) / 3, 22 + ramp(7) / 3))
        same(fine.on_points["at"], ramp(28))
        same(fine.on_cells["v"][:, :2], ramp(18, 2))
        same(np.flatnonzero(coarse.on_cells["vtkGhostType"]), [6, 7])

    def test_a_constant_on_refined_blocks(self) -> None:
        constants = {"blocks": np.array([[0, 0, 0, 0], [1, 0, 0, 0]]), "c": [ramp(2, 2, 2)] * 2}
        write({"mesh_blocks": "blocks"}, {**constants, "u": [ramp(2, 2, 2)] * 2}, {"u": [ramp(2, 2, 2, start=1)] * 2})
        viewer = export()
        for frame in 0, 1, 0:
            for p in viewer.parts(frame):
                same(p.on_cells["u"] - p.on_cells["c"], [frame] * 8)

    def test_a_box_keeps_positions(self) -> None:
        y, values = ramp(400) ** 2, ramp(400, 600)
        write({"T/dimensions": "y x"}, {"T": values, "y": y, "x": ramp(600, start=5)})
        (p,) = export("T", "--box", "3:,1::2").parts()
        close(p.points, lattice(y[3:], ramp(600, start=5)[1::2]))
        same(p.on_points["T"], values[3:, 1::2].ravel())

    def test_cells_and_components_first(self) -> None:
        write({"c/center": "cell", "v/components": "first"}, {"T": ramp(4, 5), "c": ramp(3, 4), "v": ramp(2, 4, 5)})
        (p,) = export().parts()
        same(p.on_cells["c"], ramp(12))
        same(p.on_points["v"], np.column_stack([ramp(20), ramp(20, start=20), np.zeros(20)]))

    def test_a_grid_that_moves_or_grows(self) -> None:
        for shapes, kind in ([(2, 3, 4)] * 2, "vtkRectilinearGrid"), ([(2, 3, 4), (3, 4, 5)], "vtkUnstructuredGrid"):
            write({}, *({"T": ramp(*shape), "@T/origin": 10.0 * i} for i, shape in enumerate(shapes)))
            viewer = export()
            for frame, shape in enumerate(shapes):
                (p,) = viewer.parts(frame)
                assert p.kind == kind
                close(p.points, lattice(*(ramp(n, start=10 * frame) for n in shape)))
                close(p.sizes("Volume"), np.ones(np.prod(np.subtract(shape, 1))))
                same(p.on_points["T"], ramp(*shape).ravel())

    def test_curvilinear_coordinates(self) -> None:
        lon, lat = ramp(3, 4) ** 2, -ramp(3, 4)
        write({"T/coordinates": "lat lon"}, {"T": ramp(3, 4), "lon": lon, "lat": lat}, {"T": ramp(3, 4, start=1)})
        for flags in [], ["--step", "1"]:
            (p,) = export(*flags).parts(1)
            same(p.points, np.column_stack([lon.ravel(), lat.ravel(), np.zeros(12)]))
            same(p.on_points["T"], ramp(12, start=1))

    def test_what_is_left_out_is_named(self) -> None:
        rest = {"table": ramp(100, 3), "line": ramp(7), "z": ramp(5, 5) * 1j, "energy": 1.0}
        write({}, {"T": ramp(4, 4), **rest})
        done = run("export", "in.bp", "out.vtkhdf", "--force")
        assert all(f'"{name}"' in done.stderr for name in rest) and '"T"' not in done.stderr, done.stderr
        refused("nothing to show", "table")

    def test_missing_values_are_nan(self) -> None:
        values = np.where(ramp(300, 300) % 7 == 0, -999, ramp(300, 300))
        write({"T/_FillValue": -999, "n/_FillValue": -999}, {"T": values.astype(np.float32), "n": values.astype(int)})
        (p,) = export().parts()
        same(p.on_points["T"], np.where(values < 0, np.nan, values).ravel())
        same(p.on_points["n"], values.ravel())

    def test_times_that_do_not_rise(self) -> None:
        write({}, *({"T": ramp(4, 4), "time": time} for time in (5.0, 6.0, 6.0)))
        same(export(says="the times are step numbers: in step 2").times, [0, 1, 2])


class ManyBlocks(unittest.TestCase):
    """The export keeps the blocks of only the first two of these steps in memory, and describes the last again."""

    STEPS, BLOCKS, FIELDS = 3, 128, 100

    def fields(self, step: int, *shape: int) -> Step:
        return {f"f{k}": [ramp(*shape, start=step + k + b) for b in range(self.BLOCKS)] for k in range(self.FIELDS)}

    def last_parts(self) -> list[Any]:
        viewer = export()
        for selection in viewer.reader.GetPointDataArraySelection(), viewer.reader.GetCellDataArraySelection():
            selection.DisableAllArrays()  # reading them all would be slow
            selection.EnableArray("f99")
        return viewer.parts(self.STEPS - 1)

    def test_cells_that_change(self) -> None:
        steps = []
        for i in range(self.STEPS):
            cells = [(np.arange(3 * (1 + b % 3)).reshape(-1, 3) + i) % 4 for b in range(self.BLOCKS)]
            xyz = [ramp(4, 3, start=i + b) for b in range(self.BLOCKS)]
            steps.append({"xyz": xyz, "cells": cells, **self.fields(i, 4)})
        write(TRIANGLES, *steps)
        for p, *want in zip(self.last_parts(), xyz, cells, steps[-1]["f99"], strict=True):
            for got, wanted in zip((p.points, [ids for _, ids in p.cells()], p.on_points["f99"]), want):
                same(got, wanted)

    def test_refined_blocks(self) -> None:
        for axes in 2, 3:
            steps = []
            for i in range(self.STEPS):
                table = np.array([[b // 64, *[0] * (axes - 1), 2 * (b % 64) + 2 * i] for b in range(self.BLOCKS)])
                steps.append({"blocks": table, **self.fields(i, *[2] * axes)})
            write({"mesh_blocks": "blocks"}, *steps)
            for p, row, values in zip(self.last_parts(), table, steps[-1]["f99"], strict=True):
                same(p.points[0], [row[-1] / 2 ** row[0], 0, 0])
                same(p.on_cells["f99"], values.ravel())


class ColumnMajor(unittest.TestCase):
    """vtkhdf_test.go writes these outputs. Each array of floats has the numbers 0, 1, 2 and so on in memory."""

    def read(self, name: str) -> Viewer:
        done = run("export", f"{name}.bp", f"{name}.vtkhdf", "--no-sync")
        assert done.returncode == 0 and not done.stderr, done.stderr
        return Viewer(f"{name}.vtkhdf")

    def test_an_image_and_its_vectors(self) -> None:
        (p,) = self.read("image").parts()
        close(p.points, lattice(30 + 3 * ramp(6), 20 + 2 * ramp(5), 10 + ramp(4)))
        same(p.on_points["T"], ramp(120))
        for name in "inner", "first":
            same(p.on_points[name], ramp(120, 3))
        for name in "outer", "last":
            same(p.on_points[name], ramp(3, 120).T)

    def test_elements(self) -> None:
        for name in "global", "local", "joined":
            (p,) = self.read(name).parts()
            same(p.points, ramp(5, 3))
            assert p.cells() == [(10, [0, 1, 2, 3]), (10, [4, 3, 2, 1])]
            same(p.on_points["velocity"], ramp(5, 3))
            same(p.on_cells["stress"], ramp(2, 6))

    def test_refined_blocks(self) -> None:
        coarse, fine = self.read("refined").parts()
        close(coarse.points, lattice(30 + 3 * ramp(5), 20 + 2 * ramp(4), 10 + ramp(3)))
        close(fine.points, lattice(36 + 1.5 * ramp(5), 22 + ramp(4), 10 + ramp(3) / 2))
        same(fine.on_cells["rho"], ramp(24))

    def test_transposed_points_are_refused(self) -> None:
        done = run("export", "transposed.bp", "transposed.vtkhdf")
        assert done.returncode != 0 and "[9 3]" in done.stderr and "(3, n)" in done.stderr, done.stderr


class SeveralMeshes(unittest.TestCase):
    def test_all_arrive_or_are_chosen(self) -> None:
        attributes = {"ions/mesh_points": "x y", "amr/mesh_blocks": "blocks", "B/dimensions": "z r"}
        steps = []
        for i, n in enumerate([3, 0, 5]):
            steps.append(
                {
                    "ions/x": ramp(n),
                    "ions/y": ramp(n).astype(np.float32) + i,
                    "ions/id": np.arange(n) + 2**60,
                    "amr/blocks": np.array([[0, 0, 0, 0], [1, 2, 0, 2 * i]]),
                    "amr/rho": [ramp(3, 4, 5), ramp(2, 4, 2, start=i)],
                    "T": ramp(4, 5, start=i),
                    "B": ramp(3, 2, start=i),
                    "z": ramp(3) ** 2,
                }
            )
        write(attributes, *steps)
        viewer = export()
        for frame, step in enumerate(steps):
            meshes = viewer.meshes(frame)
            assert sorted(meshes) == ["amr", "grid", "grid2", "ions"]
            (ions,), (b,), (t,) = meshes["ions"], meshes["grid"], meshes["grid2"]
            same(ions.points[:, 1], step["ions/y"])
            same(ions.on_points["id"], step["ions/id"])
            same(b.points, lattice([0, 1, 4], [0, 1]))
            same(b.on_points["B"], step["B"].ravel())
            same(t.on_points["T"], step["T"].ravel())
            coarse, fine = meshes["amr"]
            same(fine.on_cells["rho"], ramp(16, start=frame))
            close(fine.centres()[0], [frame + 0.25, 0.25, 1.25])
            close(coarse.centres()[coarse.on_cells["vtkGhostType"] != 0], [[frame + 0.5, y, 1.5] for y in (0.5, 1.5)])
        viewer = export("amr/rho")
        assert viewer.output(2).IsA("vtkOverlappingAMR")
        close(viewer.parts(2)[1].centres()[0], [2.25, 0.25, 1.25])

    def test_ranks_write_the_same_file_as_one_process(self) -> None:
        write({"mesh_points": "xyz"}, *({"xyz": ramp(50_001, 3, start=i), "v": ramp(50_001, 2)} for i in range(3)))
        same(export().parts(2)[0].points, ramp(50_001, 3, start=2))
        done = run("run", "-n", "3", "--", SHEAF, "export", "in.bp", "ranks.vtkhdf")
        assert done.returncode == 0, done.stderr
        assert Path("ranks.vtkhdf").read_bytes() == Path("out.vtkhdf").read_bytes()
        assert "--force" in run("export", "in.bp", "ranks.vtkhdf").stderr
        assert run("export", "in.bp", "ranks.vtkhdf", "--update").returncode == 0


if __name__ == "__main__":
    unittest.main()
