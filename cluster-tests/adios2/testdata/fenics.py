"""Has DOLFINx write a mesh and a field that changes in time to out.bp."""

import numpy as np
from dolfinx import fem, io, mesh
from mpi4py import MPI

domain = mesh.create_unit_square(MPI.COMM_WORLD, 8, 8)
u = fem.Function(fem.functionspace(domain, ("Lagrange", 2)), name="u")
with io.VTXWriter(domain.comm, "out.bp", [u]) as writer:
    for time in (0.0, 0.5, 1.0):
        u.interpolate(lambda x, time=time: np.sin(x[0] + time) * x[1])
        writer.write(time)
