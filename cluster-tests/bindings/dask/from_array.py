"""dask reads each kind of variable as NumPy does, by threads and by forked processes."""

import dask
import dask.array as da
import numpy as np

import sheaf

CELLS = np.arange(6 * 4 * 3.0).reshape(6, 4, 3)
STEPS = {"T": [0, 1, 2, 3, 4, 5], "P": [1, 3, 4], "mesh": [0]}


def write(cells):
    with sheaf.Writer("a.bp", "w") as w:
        for step, plane in enumerate(cells):
            with w.step() as s:
                s.put("time", step / 2)
                for name in (name for name in STEPS if step in STEPS[name]):
                    s.put(name, plane, shape=plane.shape)
    return sheaf.Reader("a.bp")


r = write(CELLS)
lazy, wanted = [da.from_array(r["time"])], [np.arange(6) / 2]
for name, steps in STEPS.items():
    for chunks in "auto", (1, 3, 2):
        array = da.from_array(r[name], chunks)
        for key in np.s_[:], -1, np.s_[::-2, [3, 0]], np.s_[1:, None, 2]:
            lazy.append(array[key])
            wanted.append(CELLS[steps][key])
with dask.config.set({"multiprocessing.context": "fork", "num_workers": 2}):
    for scheduler in "threads", "processes":
        for got, cells in zip(dask.compute(*lazy, scheduler=scheduler), wanted):
            np.testing.assert_array_equal(got, cells, strict=True)

    old = da.from_array(r["T"])
    assert old.name == da.from_array(sheaf.Reader("a.bp")["T"]).name != da.from_array(write(-CELLS)["T"]).name
    try:
        old.compute(scheduler="processes")
    except sheaf.NotFoundError:
        print("ok")
