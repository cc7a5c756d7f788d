"""A fixed mesh of triangles: each rank has a sector of a ring, and numbers its own points from 0.

sheaf run -n 2 --export elements.vtkhdf -- python3 elements.py
"""

import numpy as np

import sheaf

RINGS, SPOKES = 6, 25

with sheaf.Writer("elements.bp", mode="w") as w:
    w.attribute("mesh_points", "nodes")
    w.attribute("mesh_cells", "triangles")
    w.attribute("mesh_cell_type", "triangle")

    radius = np.repeat(np.linspace(1, 2, RINGS), SPOKES)
    angle = np.tile(np.linspace(w.rank, w.rank + 1, SPOKES), RINGS) * 2 * np.pi / w.size
    nodes = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    corner = np.arange(RINGS * SPOKES).reshape(RINGS, SPOKES)[:-1, :-1].reshape(-1, 1)
    triangles = np.concatenate([corner + [0, SPOKES, 1], corner + [1, SPOKES, SPOKES + 1]])

    for step in range(4):
        with w.step() as s:
            s.put("time", step / 4)
            if step == 0:  # to move the mesh, write the nodes in every step
                s.put("nodes", nodes)
                s.put("triangles", triangles)
                s.put("owner", np.full(len(triangles), w.rank))
            s.put("pressure", np.sin(3 * angle - step) * radius)
            s.put("flow", np.column_stack([-nodes[:, 1], nodes[:, 0]]) * step)
