"""A grid that is finer near a wall, with a scalar and a vector.

sheaf run -n 2 --export grid.vtkhdf -- python3 grid.py
"""

import numpy as np

import sheaf

ROWS, COLUMNS = 12, 40

with sheaf.Writer("grid.bp", mode="w") as w:
    # For even spacing, set T/origin and T/spacing instead.
    w.attribute("T/dimensions", "y x")
    w.attribute("wind/components", "last")
    x, y = np.linspace(0, 2, COLUMNS), np.linspace(0, 1, ROWS * w.size) ** 2
    first = ROWS * w.rank
    own_x, own_y = np.meshgrid(x, y[first : first + ROWS])
    for step in range(3):
        with w.step() as s:
            s.put("time", step / 2)
            if step == 0 and w.rank == 0:
                s.put("x", x, shape=x.shape)
                s.put("y", y, shape=y.shape)
            s.put("T", np.sin(4 * own_x - step) * own_y, shape=(len(y), COLUMNS), start=(first, 0))
            s.put("wind", np.dstack([own_y, -own_x]), shape=(len(y), COLUMNS, 2), start=(first, 0, 0))
