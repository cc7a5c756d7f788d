"""What a Python user writes for the audata layout.

audata_pandas.py import IN.csv OUT.h5
audata_pandas.py window IN.h5 FROM TO      prints CSV; finds the rows by bisection
"""

import bisect
import json
import sys

import h5py
import numpy as np
import pandas as pd

ORIGIN = pd.Timestamp("2024-03-01", tz="UTC")


def convert(source: str, target: str) -> None:
    frame = pd.read_csv(source)
    if not pd.api.types.is_numeric_dtype(frame["time"]):
        frame["time"] = (pd.to_datetime(frame["time"], format="ISO8601") - ORIGIN).dt.total_seconds()
    columns: dict[str, dict[str, object]] = {}
    arrays = {}
    for name, column in frame.items():
        if pd.api.types.is_integer_dtype(column):
            columns[name], arrays[name] = {"type": "integer", "signed": True}, column.to_numpy()
        elif pd.api.types.is_float_dtype(column):
            columns[name], arrays[name] = {"type": "time" if name == "time" else "real"}, column.to_numpy()
        elif column.nunique(dropna=False) <= len(column) / 10:
            factor = pd.Categorical(column)
            columns[name] = {"type": "factor", "levels": list(factor.categories), "ordered": False}
            arrays[name] = factor.codes
        else:
            columns[name], arrays[name] = {"type": "string"}, column.to_numpy(object)
    types = [(name, h5py.string_dtype() if a.dtype == object else a.dtype) for name, a in arrays.items()]
    records = np.empty(len(frame), types)
    for name, array in arrays.items():
        records[name] = array
    with h5py.File(target, "w") as file:
        file.attrs[".meta"] = json.dumps({"time_origin": ORIGIN.strftime("%Y-%m-%d %H:%M:%S.%f UTC")})
        table = file.create_dataset(
            "signal", data=records, chunks=True, maxshape=(None,), compression="gzip", shuffle=True, fletcher32=True
        )
        table.attrs[".meta"] = json.dumps({"columns": columns})


def window(source: str, start: float, stop: float) -> None:
    with h5py.File(source) as file:
        table = file["signal"]
        first, end = (bisect.bisect_left(table, t, key=lambda row: row["time"]) for t in (start, stop))
        frame = pd.DataFrame(table[first:end])
        for name, entry in json.loads(table.attrs[".meta"])["columns"].items():
            if entry["type"] == "time":
                frame[name] = ORIGIN + pd.to_timedelta(frame[name], unit="s")
            elif entry["type"] == "factor":
                frame[name] = pd.Categorical.from_codes(frame[name], entry["levels"])
            elif entry["type"] == "string":
                frame[name] = frame[name].str.decode("utf-8")
    frame.to_csv(sys.stdout, index=False)


if sys.argv[1] == "import":
    convert(sys.argv[2], sys.argv[3])
else:
    window(sys.argv[2], float(sys.argv[3]), float(sys.argv[4]))
