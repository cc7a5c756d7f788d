"""Cells of several types: a cube with a pyramid for a roof, and a polyhedron beside it.

python3 polyhedra.py && sheaf export polyhedra.bp polyhedra.vtkhdf
"""

import numpy as np

import sheaf

HEXAHEDRON, PYRAMID, POLYHEDRON = 12, 14, 42  # VTK's numbers

square = [(0, 0), (1, 0), (1, 1), (0, 1)]
points = [(x, y, z) for z in (0, 1) for x, y in square] + [(0.5, 0.5, 1.5), (2, 0, 0), (2, 1, 0)]
faces = [[1, 2, 10, 9], [1, 5, 6, 2], [5, 9, 10, 6], [1, 9, 5], [2, 6, 10]]
cells = [
    [0, 1, 2, 3, 4, 5, 6, 7],
    [4, 5, 6, 7, 8],
    # A polyhedron has its number of faces, and then each face's number of points and those points.
    [len(faces)] + [number for face in faces for number in [len(face), *face]],
]

with sheaf.Writer("polyhedra.bp", mode="w") as w:
    w.attribute("mesh_points", "points")
    w.attribute("mesh_cells", "cells")
    w.attribute("mesh_offsets", "offsets")
    w.attribute("mesh_cell_type", "types")
    with w.step() as s:
        s.put("points", np.array(points) + [2.5 * w.rank, 0, 0])
        s.put("cells", np.concatenate(cells))
        s.put("offsets", np.cumsum([0] + [len(cell) for cell in cells]))
        s.put("types", np.array([HEXAHEDRON, PYRAMID, POLYHEDRON]))
        s.put("material", np.array([1, 2, 3]))
