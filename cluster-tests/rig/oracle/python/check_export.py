"""Usage: check_export.py EXPECTED.json EXPORT...

Has h5py, xarray, h5dump and ncdump each find the values of a dump in the exports.
"""

import json
import re
import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import xarray as xr


def array(values, kind, shape):
    if kind == "string":
        return np.array(values, dtype=object).reshape(shape)
    if kind.startswith("complex"):
        values = [complex(float(x), float(y)) for x, y in values]
    elif kind.startswith("float"):
        values = [float(value) for value in values]
    return np.array(values, dtype=kind).reshape(shape)


def padded(export, path, steps):
    """Stacks steps of different shapes, with the file's fill value around the smaller ones."""
    with h5py.File(export) as f:
        fill = f[path].attrs["_FillValue"]
    assert not any((step == fill).any() for step in steps), (path, fill)
    stack = np.full((len(steps), *np.max([step.shape for step in steps], axis=0)), fill, steps[0].dtype)
    for row, step in zip(stack, steps):
        row[tuple(map(slice, step.shape))] = step
    return stack


def datasets(export, dump):
    """Yields the path and the contents of each dataset that the export's layout promises."""
    netcdf = export.endswith(".nc")
    several_steps = any(v["steps"] > 1 for v in dump["variables"].values())
    for given, v in dump["variables"].items():
        name = given.strip("/")
        steps = v.get("step_ids", range(v["steps"]))
        if "blocks" in v:
            for step, blocks in zip(steps, v["blocks"]):
                for n, block in enumerate(blocks):
                    yield f"/{name}/{step}/{n}", array(block["values"], v["type"], block["count"])
        elif "shapes" in v:
            arrays = [array(values, v["type"], shape) for values, shape in zip(v["values"], v["shapes"])]
            if netcdf and arrays[0].dtype.kind != "c":
                yield "/" + name, padded(export, name, arrays)
            else:
                yield from ((f"/{name}/{step}", cells) for step, cells in zip(steps, arrays))
        else:
            flat = [value for values in v["values"] for value in values]
            constant = netcdf and several_steps and list(steps) == [0]
            yield "/" + name, array(flat, v["type"], v["shape"] if constant else [v["steps"], *v["shape"]])


def same(judge, path, got, want):
    if got.dtype.names:
        got = (got["r"] + 1j * got["i"]).astype(want.dtype)
    assert want.dtype == object or got.dtype == want.dtype, (judge, path, got.dtype)
    assert got.shape == want.shape, (judge, path, got.shape)
    np.testing.assert_array_equal(got, want, err_msg=f"{judge}: {path}")


def printed(judge, path, text, want):
    """Compares the numbers in what a tool printed."""
    words = re.findall(r"[^\s,{};]+", text)
    if want.dtype.kind in "iu":
        got = np.array([int(word) for word in words], want.dtype)
    else:
        got = np.array([float(re.sub(r"(?<=[Ny])f$", "", word)) for word in words])
        got = (got.view(complex) if want.dtype.kind == "c" else got).astype(want.dtype)
    same(judge, path, got.reshape(want.shape), want)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def by_h5py(export, wanted, attributes):
    with h5py.File(export) as f:
        for path, want in wanted.items():
            same("h5py", path, (f[path].asstr() if want.dtype == object else f[path])[...], want)
        for name, want in attributes.items():
            owner, _, key = name.rpartition("/")
            got = f[owner or "/"].attrs[key]
            got = "" if isinstance(got, h5py.Empty) else got.decode() if isinstance(got, bytes) else got
            if np.iscomplexobj(got):
                got = np.stack([got.real, got.imag], axis=-1)
            np.testing.assert_array_equal(got, np.array(want, np.asarray(got).dtype), err_msg=name)


def by_xarray(export, wanted):
    for group in {path.rpartition("/")[0] for path in wanted}:
        with xr.open_dataset(export, engine="netcdf4", group=group or None, decode_cf=False) as found:
            for path, want in wanted.items():
                if path.rpartition("/")[0] == group:
                    same("xarray", path, found[path.rpartition("/")[2]].values, want)


def by_h5dump(export, wanted):
    text = run("h5dump", "-y", "-A", "0", "-m", "%.17g", *(f"--dataset={path}" for path in wanted), export)
    parts = re.split(r"^DATASET ", text, flags=re.M)[1:]
    assert len(parts) == len(wanted)
    for (path, want), part in zip(wanted.items(), parts):
        printed("h5dump", path, part.partition("DATA {")[2], want)


def by_ncdump(export, wanted):
    groups, found, in_data = [], {}, False
    text = run("ncdump", "-p", "9,17", export)
    for token in re.finditer(r"^ *group: (.*) \{$|^ *(\}) // group|^ *(data):$|^ +(\S+) =([^;]*);$", text, re.M):
        group, end, data, name, values = token.groups()
        if group:
            groups.append(group)
        elif end:
            groups.pop()
        elif name and in_data:
            found["/".join(["", *groups, name]).replace("\\", "")] = values
        in_data = bool(data) or in_data and bool(name)
    with h5py.File(export) as f:
        for path, want in wanted.items():
            # ncdump prints an underscore for a cell that has the fill value.
            fill = f[path].attrs.get("_FillValue", netCDF4.default_fillvals.get(want.dtype.str[1:]))
            printed("ncdump", path, found[path].replace("_", str(fill)), want)


def main(expected, *exports):
    with open(expected) as file:
        dump = json.load(file)
    for export in exports:
        print(export)
        wanted = dict(datasets(export, dump))
        numbers = {path: want for path, want in wanted.items() if want.dtype != object and want.size}
        assert numbers
        by_h5py(export, wanted, dump["attributes"])
        by_xarray(export, wanted)
        by_h5dump(export, numbers)
        by_ncdump(export, numbers)


main(*sys.argv[1:])
