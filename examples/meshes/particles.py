"""A point cloud: each rank emits particles from a fountain, so their number grows.

sheaf run -n 2 --export particles.vtkhdf -- python3 particles.py
"""

import numpy as np

import sheaf

with sheaf.Writer("particles.bp", mode="w") as w:
    w.attribute("mesh_points", "position")
    for step in range(1, 6):
        age = np.arange(100 * step) / 500
        angle = 40 * age + 2 * np.pi * w.rank / w.size
        velocity = np.column_stack([np.cos(angle), np.sin(angle), 4 - 8 * age])
        position = np.column_stack([age * np.cos(angle), age * np.sin(angle), 4 * age - 4 * age**2])
        with w.step() as s:
            s.put("time", step / 5)
            s.put("position", position, joined=True)
            # Any array with a row for each particle is a field.
            s.put("velocity", velocity, joined=True)
            s.put("age", age, joined=True)
