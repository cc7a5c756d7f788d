"""Refined blocks: each rank has a coarse block, and finer ones that follow a bump.

sheaf run -n 2 --export refined.vtkhdf -- python3 refined.py
"""

import numpy as np

import sheaf

CELLS, SPACING = 8, 1 / 8

with sheaf.Writer("refined.bp", mode="w") as w:
    w.attribute("mesh_blocks", "blocks")
    w.attribute("mesh_spacing", SPACING)  # of level 0; each further level halves it
    for step in range(3):
        # A block's row has its level, and its first cell along z, y and x, counted in cells of that level.
        left = CELLS * w.rank
        blocks = [(0, 0, 0, left), (1, 4, 4, 2 * left + 2 * step), (2, 12, 12, 4 * left + 4 + 4 * step)]
        with w.step() as s:
            s.put("time", step / 8)
            s.put("blocks", np.array(blocks))
            for level, k, j, i in blocks:
                z, y, x = (np.mgrid[k : k + CELLS, j : j + CELLS, i : i + CELLS] + 0.5) * SPACING / 2**level
                s.put("density", np.exp(-30 * ((x % 1 - 0.25 - step / 8) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2)))
