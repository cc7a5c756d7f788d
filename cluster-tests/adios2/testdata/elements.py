"""Has DOLFINx write meshes and functions in each form that its VTXWriter has. check_meshes.py knows the values."""

import numpy as np
from dolfinx import fem, io, mesh
from mpi4py import MPI

TIMES = (0.0, 0.5, 1.25)


def reused(name: str, engine: str) -> None:
    """Quadratic triangles that are written once, with a scalar, a vector and a value for each cell."""
    domain = mesh.create_unit_square(MPI.COMM_WORLD, 8, 8)
    u = fem.Function(fem.functionspace(domain, ("Lagrange", 2)), name="u")
    v = fem.Function(fem.functionspace(domain, ("Lagrange", 2, (2,))), name="v")
    k = fem.Function(fem.functionspace(domain, ("DG", 0)), name="k")
    with io.VTXWriter(domain.comm, name, [u, k], engine, mesh_policy=io.VTXMeshPolicy.reuse) as scalars:
        with io.VTXWriter(domain.comm, "vector.bp", [v]) as vectors:
            for time in TIMES:
                u.interpolate(lambda x, time=time: np.sin(4 * x[0] + time) * x[1])
                v.interpolate(lambda x, time=time: np.stack([-x[1], x[0] + time]))
                k.interpolate(lambda x, time=time: x[0] + 2 * x[1] + time)
                scalars.write(time)
                vectors.write(time)


def moving() -> None:
    """Hexahedra that are stretched along x, with a complex function."""
    domain = mesh.create_unit_cube(MPI.COMM_WORLD, 4, 3, 2, mesh.CellType.hexahedron)
    w = fem.Function(fem.functionspace(domain, ("Lagrange", 1)), name="w", dtype=np.complex128)
    start = domain.geometry.x[:, 0].copy()
    with io.VTXWriter(domain.comm, "moving.bp", [w]) as writer:
        for time in TIMES:
            domain.geometry.x[:, 0] = start * (1 + time)
            w.interpolate(lambda x, time=time: x[0] + 1j * (x[2] + time))
            writer.write(time)


def bare() -> None:
    """A mesh with no function, and with fewer cells than there are ranks."""
    domain = mesh.create_unit_square(MPI.COMM_WORLD, 1, 1)
    with io.VTXWriter(domain.comm, "bare.bp", domain) as writer:
        writer.write(0.0)


reused("reused.bp", "BP5")
reused("reused4.bp", "BP4")
moving()
bare()
