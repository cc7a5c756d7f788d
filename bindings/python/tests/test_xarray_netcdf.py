"""The engine and the netCDF export give identical datasets.

SHEAF_SEED is the first seed, and SHEAF_SEEDS the number of outputs.
"""

import os
import warnings

import netCDF4
import numpy as np
import pytest
import xarray

import sheaf
from sheaf._xarray import Backend

FIRST = int(os.environ.get("SHEAF_SEED", 1))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SHEAF_SEEDS", 12)))
REALS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
TYPES = [*REALS, "f4", "f8", "c8", "c16"]
GROUPS = ["", "", "", "/", "fluid/", "fluid/ions/", "solid/"]
NAMES = ["T", "p", "u", "v", "id", "mass", "a b", "température", "_sheaf_steps", "fluid", "x", "step", " odd"]


class RandomOutput:
    """A simulation's output, with a random mixture of all that has a meaning in netCDF."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.steps = self.pick([1, 2, 3, 5, 6])
        self.lengths = {axis: self.pick([1, 2, 3, 4]) for axis in ("x", "y", "z")} | {"nv": 2}
        self.puts, self.attributes, self.fills = {}, {}, {}
        self.add_coordinates()
        for _ in range(self.rng.integers(2, 9)):
            name = self.pick(GROUPS) + self.pick(NAMES)
            if name.strip("/") not in {known.strip("/") for known in self.puts}:
                self.pick([self.add_field] * 4 + [self.add_scalar, self.add_particles, self.add_local])(name)
                self.add_attributes(name + "/")
        for group in "", self.pick(GROUPS), "notes/":
            self.add_attributes(group)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def schedule(self):
        every = range(self.steps)
        return self.pick([every, every, every[:1], every[::2], every[-1:], every[self.steps // 2 :]])

    def cells(self, shape, dtype):
        """Return values among which are those that readers are apt to take for missing."""
        dtype = np.dtype(dtype)
        special = [0, np.nan, np.inf, -999]
        if dtype.kind in "iu":
            special = [0, np.iinfo(dtype).min, np.iinfo(dtype).min + 1, np.iinfo(dtype).max]
        values = np.array(self.rng.integers(1, 100, shape), dtype)
        if self.chance(0.4):
            values[self.rng.random(shape) < 0.3] = self.pick(special)
        return values

    def add_array(self, name, axes, steps, dtype, changes=True, holes=False):
        shape = tuple(self.lengths[axis] for axis in axes)
        first = self.cells(shape, dtype)
        self.puts[name] = {}
        for step in steps:
            values, cut = self.cells(shape, dtype) if changes else first, self.rng.integers(shape[0])
            blocks = [(values[cut:], {"shape": shape, "start": (cut, *[0] * len(axes[1:]))})]
            if cut and not holes:
                blocks.append((values[:cut], {"shape": shape}))
            self.puts[name][step] = blocks

    def name_axes(self, name, axes):
        key = self.pick(["dimensions", "dims", "_ARRAY_DIMENSIONS", "__xarray_dimensions__"])
        self.attributes[f"{name}/{key}"] = self.pick([axes, " ".join(axes)])

    def add_coordinates(self):
        for time in "time", "fluid/time":
            if self.chance(0.8 if time == "time" else 0.15):
                steps, kind = range(self.steps) if self.chance(0.8) else self.schedule(), self.pick([float, np.int32])
                self.puts[time] = {step: [(kind(step * 30), {})] for step in steps}
                self.attributes[time + "/units"] = self.pick(["s", "seconds since 2000-01-01", "days since 1990-1-1"])
        for axis in "x", "y":
            if self.chance(0.7):
                self.add_array(axis, [axis], self.schedule(), self.pick(REALS), changes=self.chance(0.1))
                if self.chance(0.4):
                    self.add_array(axis + "_bounds", [axis, "nv"], self.schedule(), "f8", changes=False)
                    self.name_axes(axis + "_bounds", [axis, "nv"])
                    self.attributes[axis + "/bounds"] = axis + "_bounds"
        for name in "lat", "lon":
            if self.chance(0.6):
                self.add_array(name, ["y", "x"], self.schedule(), "f4", changes=self.chance(0.3))
                self.name_axes(name, ["y", "x"])

    def add_field(self, name):
        axes, dtype = self.pick([["x"], ["y", "x"], ["y", "x"], ["z", "y", "x"], ["x", "z"]]), self.pick(TYPES)
        self.add_array(name, axes, self.schedule(), dtype, holes=self.chance(0.4))
        if self.chance(0.8):
            self.name_axes(name, self.pick([axes, axes, ["time", *axes], ["frame", *axes], axes[::-1]]))
        if self.chance(0.4):
            self.attributes[name + "/coordinates"] = self.pick(["lat lon", "lon", "time lat"])
        if self.chance(0.3):
            self.fills[name] = np.dtype(dtype).type(self.pick([0, 7, np.nan if dtype[0] in "fc" else 127]))
        if self.chance(0.3):
            value = self.pick([-999, -999.0, 0, np.nan, np.dtype(dtype).type(9)])
            self.attributes[name + self.pick(["/_FillValue", "/_FillValue", "/missing_value"])] = value
        if self.chance(0.15) and dtype in REALS:
            self.attributes |= {name + "/scale_factor": 0.5, name + "/add_offset": 10.0}

    def add_scalar(self, name):
        dtype = self.pick([*TYPES, str, str, str])
        self.puts[name] = {
            step: [(self.pick(["", "é", f"step {step}"]) if dtype is str else self.cells((), dtype)[()], {})]
            for step in self.schedule()
        }

    def add_particles(self, name):
        columns, dtype = self.pick([(), (), (3,)]), self.pick(TYPES)
        self.puts[name] = {
            step: [(self.cells((self.rng.integers(5), *columns), dtype), {"joined": True}) for _ in range(2)]
            for step in self.schedule()
        }
        if self.chance(0.5):
            self.name_axes(name, ["particle", "component"][: 1 + len(columns)])

    def add_local(self, name):
        dtype = self.pick(TYPES)
        self.puts[name] = {
            step: [(self.cells((self.rng.integers(1, 4),), dtype), {}) for _ in range(2)] for step in self.schedule()
        }

    def add_attributes(self, prefix):
        values = ["K", "", "µm", ["a", "b"], ["one"], 3, 2.5, [7], self.cells((3,), self.pick(TYPES))]
        for key in "long_name", "range", "NAME", "axis/x":
            if self.chance(0.25):
                self.attributes[prefix + key] = self.pick(values)

    def write(self, path):
        with sheaf.Writer(path, exact_names=True) as w:
            for name, value in self.attributes.items():
                w.attribute(name, value)
            for name, value in self.fills.items():
                w.fill(name, value)
            changing = self.chance(0.2)
            for step in range(self.steps):
                with w.step() as s:
                    if changing:
                        w.attribute("phase", step)
                    for name, blocks in self.puts.items():
                        for values, where in blocks.get(step, []):
                            s.put(name, values, **where)


def groups_of(group):
    yield group.path
    for child in group.groups.values():
        yield from groups_of(child)


def as_complex(values):
    """netCDF has no complex numbers, and gives pairs in their place."""
    if getattr(getattr(values, "dtype", None), "names", None):
        return np.asarray(values).view(f"c{values.dtype.itemsize}")[()]
    return values


def assert_same_attributes(ours, exported):
    exported.attrs = {key: as_complex(value) for key, value in exported.attrs.items()}
    assert {key: np.asarray(value).dtype for key, value in ours.attrs.items()} == {
        key: np.asarray(value).dtype for key, value in exported.attrs.items()
    }


def assert_same(ours, exported):
    for name, variable in list(exported.variables.items()):
        if variable.dtype.names:
            exported[name] = xarray.Variable(variable.dims, as_complex(variable.values), variable.attrs)
    assert_same_attributes(ours, exported)
    for name, variable in ours.variables.items():
        other = exported.variables[name]
        assert variable.dtype == other.dtype, name
        assert_same_attributes(variable, other)
    xarray.testing.assert_identical(ours, exported)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_outputs(seed, exporter, run):
    RandomOutput(seed).write("a.bp")
    run(exporter, "export", "a.bp", "a.nc")
    with netCDF4.Dataset("a.nc") as file:
        groups = list(groups_of(file))
    options = [{}, {"decode_coords": "all"}, {"decode_times": False}, {"mask_and_scale": False}][seed % 4]
    warnings.simplefilter("ignore")
    # Debian's xarray has no open_groups.
    ours = getattr(xarray, "open_groups", Backend().open_groups_as_dict)("a.bp", **options)
    assert set(ours) == set(groups)
    ours["/"] = xarray.open_dataset("a.bp", **options)
    for group in groups:
        print("group", group)
        with ours[group], xarray.open_dataset("a.nc", group=group, **options) as exported:
            assert_same(ours[group], exported)
        xarray.open_dataset("a.bp", group=group, **options).close()  # with the coordinates from above


@pytest.mark.parametrize("mask_and_scale", [True, False])
def test_integers_that_hold_the_default_fill_value(mask_and_scale, exporter, run):
    with sheaf.Writer("a.bp") as w, w.step() as s:
        for dtype in "i2", "i4", "u2", "u4":
            default, least = netCDF4.default_fillvals[dtype], np.iinfo(dtype).min
            for number, cells in enumerate([[default, 5], [default, least], [least, 5]]):
                s.put(f"{dtype}_{number}", np.array(cells, dtype), shape=(2,))
    run(exporter, "export", "a.bp", "a.nc")
    with xarray.open_dataset("a.bp", mask_and_scale=mask_and_scale) as ours:
        assert_same(ours, xarray.load_dataset("a.nc", mask_and_scale=mask_and_scale))
        assert ours.notnull().all().to_array().all()
