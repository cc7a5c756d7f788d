"""Usage: [mpirun ...] random_adios2.py FILE.bp SEED OPERATOR...

Has ADIOS2 write a seeded random BP5 output in one to three jobs, and prints as JSON all that its own
reader then finds. Arrays are given as their bytes, in base64.
"""

from __future__ import annotations

import base64
import json
import random
import sys
from dataclasses import dataclass
from typing import Any

import adios2.bindings as adios2
import numpy as np

SYNC = adios2.Mode.Sync
JOINED, LOCAL_VALUE = 2**64 - 2, 2**64 - 3
DTYPES = {
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float": "float32",
    "double": "float64",
    "float complex": "complex64",
    "double complex": "complex128",
}
NAMES = ["T", "mesh/x", "a b", "é/ü", "u_1_2", "x[0]", "deep/er/p", "BPG_8_10_q", "-", "v" * 300]
ZFP = [{"accuracy": "0.5"}, {"rate": "12"}, {"precision": "20"}]

if adios2.is_built_with_mpi:
    from mpi4py import MPI

    RANK, RANKS = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
else:
    RANK, RANKS = 0, 1


@dataclass
class Plan:
    """One variable. Every rank draws the same plans, and the same choices in each step."""

    name: str
    kind: str
    dtype: str
    shape: list[int]
    operator: str
    parameters: dict[str, str]


def draw_plans(draw: random.Random, kinds: list[str], operators: list[str]) -> list[Plan]:
    plans = []
    # More than 64 variables need a second word of the list of those that were written.
    for i in range(draw.choice([3, 10, 25, 80])):
        kind = draw.choice(kinds)
        dtype, operator = draw.choice(list(DTYPES.values())), draw.choice(["", "", *operators])
        shape = [draw.randint(2, 6) for _ in range(draw.randint(1, 4))]
        if operator == "zfp":
            dtype = draw.choice(["float32", "float64", "complex64", "complex128"])
        if kind not in ("global", "local"):
            operator = ""
        if operator:  # ADIOS2 fails on a block that compression makes much longer
            shape = [*(shape[:2] if operator != "zfp" else shape[:3]), 512 if operator != "zfp" else 40]
        parameters = draw.choice(ZFP) if operator == "zfp" else {}
        plans.append(Plan(f"{draw.choice(NAMES)}{i}", kind, dtype, shape, operator, parameters))
    return plans


def values(draw: random.Random, dtype: str, count: list[int]) -> np.ndarray:
    numbers = np.random.default_rng(draw.getrandbits(32)).integers(-8, 8, count)
    return np.asarray(numbers * {"c": 0.5 + 0.25j, "f": 0.125}.get(dtype[0], 1)).astype(dtype)


def define(adios: adios2.ADIOS, io: adios2.IO, plan: Plan) -> adios2.Variable:
    sample, zeros = np.zeros(1, plan.dtype), [0] * len(plan.shape)
    if plan.kind == "string":
        return io.DefineVariable(plan.name)
    shape, start, count = {
        "global": (plan.shape, zeros, plan.shape),
        "local": ([], [], plan.shape),
        "joined": ([JOINED, *plan.shape[1:]], [], plan.shape),
        "scalar": ([], [], []),
        "value": ([LOCAL_VALUE], [], []),
    }[plan.kind]
    variable = io.DefineVariable(plan.name, sample, shape, start, count)
    if plan.operator:
        variable.AddOperation(adios.DefineOperator(plan.name, plan.operator, {}), plan.parameters)
    return variable


def put(draw: random.Random, engine: adios2.Engine, variable: adios2.Variable, plan: Plan) -> None:
    if plan.kind == "string":
        text = draw.choice(["a", "two words", "ünï", "x" * 500])
        engine.Put(variable, text)
        return
    if plan.kind in ("scalar", "value"):
        each = values(draw, plan.dtype, [RANKS])
        engine.Put(variable, each[RANK if plan.kind == "value" else 0].reshape(1), SYNC)
        return
    # The first axis is cut into blocks, of which some are empty and some are never written.
    rows = [draw.choice([0, 1, 2, 2, 5] if not plan.operator else [2, 5]) for _ in range(draw.randint(1, 5))]
    rows[0] = max(rows[0], 2)
    if plan.kind == "global":
        variable.SetShape([sum(rows), *plan.shape[1:]])
    for i, length in enumerate(rows):
        count, owner = [length, *plan.shape[1:]], draw.randrange(RANKS)
        block, skipped = values(draw, plan.dtype, count), i > 0 and draw.random() < 0.1
        if owner == RANK and not skipped:
            start = [sum(rows[:i])] + [0] * (len(count) - 1) if plan.kind == "global" else []
            variable.SetSelection([start, count])
            engine.Put(variable, block, SYNC)


def set_attribute(draw: random.Random, io: adios2.IO) -> None:
    n = draw.randrange(6)
    value: Any = [
        draw.choice(["m/s", "ünï"]),
        draw.choice([["a", "b c"], ["one"]]),
        values(draw, "float64", [1]),
        values(draw, "int16", [3]),
        values(draw, "uint64", [2]),
        values(draw, "complex64", [2]),
    ][n]
    if f"about/{n}" not in io.AvailableAttributes():  # a later job may give it another value
        io.DefineAttribute(f"about/{n}", value)


def write(path: str, draw: random.Random, plans: list[Plan]) -> None:
    statistics = draw.choice("011")  # ADIOS2's reader crashes if the jobs differ in that
    for job in range(draw.randint(1, 3)):
        adios = adios2.ADIOS(MPI.COMM_WORLD) if adios2.is_built_with_mpi else adios2.ADIOS()
        io = adios.DeclareIO("out")
        io.SetEngine("BP5")
        io.SetParameters({"Profile": "Off", "StatsLevel": statistics, "NumAggregators": draw.choice("123")})
        io.SetParameter("AggregationType", draw.choice(["TwoLevelShm", "EveryoneWrites"]))
        engine = io.Open(path, adios2.Mode.Append if job else adios2.Mode.Write)
        variables: dict[str, adios2.Variable] = {}
        for _ in range(draw.randint(1, 3)):
            engine.BeginStep()
            set_attribute(draw, io)
            for i, plan in enumerate(plans):
                # ADIOS2's reader crashes on a step that lacks a joined array.
                if i == 0 or plan.kind == "joined" or draw.random() < 0.7:
                    if plan.name not in variables:
                        variables[plan.name] = define(adios, io, plan)
                    put(draw, engine, variables[plan.name], plan)
                if draw.random() < 0.1:
                    engine.PerformDataWrite()
            engine.EndStep()
        engine.Close()


def get(engine: adios2.Engine, variable: adios2.Variable, count: list[int]) -> dict[str, Any]:
    data = np.zeros(count or 1, DTYPES.get(variable.Type(), "int8"))
    if data.size:
        engine.Get(variable, data, SYNC)
    return {"shape": count, "bytes": base64.b64encode(data.tobytes()).decode()}


def read_variable(engine: adios2.Engine, variable: adios2.Variable) -> dict[str, Any]:
    if variable.Type() == "string":
        return {"type": "string", "text": engine.Get(variable, SYNC)}
    found: dict[str, Any] = {"type": DTYPES.get(variable.Type(), "int8"), "arrays": []}
    if variable.ShapeID() != adios2.ShapeID.LocalArray:
        shape = variable.Shape()
        if shape:
            variable.SetSelection([[0] * len(shape), shape])
        found["arrays"].append(get(engine, variable, shape))
        return found
    found["local"] = True
    for block in range(5):
        variable.SetBlockSelection(block)
        try:
            count = variable.Count()
        except ValueError:
            break
        if 0 not in count:
            found["arrays"].append(get(engine, variable, count))
    variable.SetBlockSelection(0)  # ADIOS2 aborts later on a selection that is left out of range
    return found


def read(path: str) -> dict[str, Any]:
    adios = adios2.ADIOS(MPI.COMM_SELF) if adios2.is_built_with_mpi else adios2.ADIOS()
    io = adios.DeclareIO("all")
    engine = io.Open(path, adios2.Mode.ReadRandomAccess)
    steps, attributes = [], {}
    for name in io.AvailableAttributes():
        attribute = io.InquireAttribute(name)
        if attribute.Type() == "string":
            attributes[name] = {"texts": list(np.atleast_1d(attribute.DataString()))}
        else:
            attributes[name] = {"bytes": base64.b64encode(np.asarray(attribute.Data()).tobytes()).decode()}
    # Each step is opened alone, since going from one to the next crashes if a rank no longer has a variable.
    for step in range(engine.Steps()):
        io = adios.DeclareIO(str(step))
        io.SetParameter("SelectSteps", str(step))
        alone = io.Open(path, adios2.Mode.Read)
        alone.BeginStep()
        steps.append({name: read_variable(alone, io.InquireVariable(name)) for name in io.AvailableVariables()})
        alone.EndStep()
        alone.Close()
    engine.Close()
    return {"steps": steps, "attributes": attributes}


def main() -> None:
    path, seed, *operators = sys.argv[1:]
    draw = random.Random(int(seed))
    column_major = draw.random() < 0.3
    kinds = ["global", "global", "global", "local", "scalar", "value", "string"]
    if not column_major:  # or ADIOS2's reader crashes
        kinds.append("joined")
    write(path, draw, draw_plans(draw, kinds, operators))
    if RANK > 0:
        return
    if column_major:
        # Python cannot ask for column-major order. This flag is all that tells such an output apart.
        with open(f"{path}/md.idx", "r+b") as index:
            index.seek(40)
            index.write(b"y")
    json.dump(read(path), sys.stdout, sort_keys=True)


main()
