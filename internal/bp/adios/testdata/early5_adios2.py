"""Writes adios2_early5.bp, with ADIOS2 2.9. See README.md."""

import adios2
import numpy as np

adios = adios2.ADIOS()
io = adios.DeclareIO("out")
io.SetEngine("BP5")
io.SetParameter("Profile", "Off")
engine = io.Open("adios2_early5.bp", adios2.Mode.Write)
for step in range(3):
    engine.BeginStep()
    cells = np.array([step + 1, step + 2], np.int8)  # this release stores them as char
    if step == 1:  # x then has another address, by which this release tells variables apart
        io.DefineVariable("unused", cells, [2], [0], [2])
    engine.Put(io.DefineVariable("x", cells, [2], [0], [2]), cells, adios2.Mode.Sync)
    engine.EndStep()
    io.RemoveVariable("x")
    io.RemoveVariable("unused")
engine.Close()
