"""Judges with anndata and pandas.

pandas_judge.py imports GOT WANT ...    each file has the content of the next
pandas_judge.py features FILE STEM ...  STEM.csv, STEM.tsv.gz and STEM.parquet have the features of FILE
pandas_judge.py speeds FILE HZ ...      every waveform of FILE has exactly that speed
"""

from __future__ import annotations

import functools
import json
import sys
import warnings

import anndata
import awkward as ak
import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

read_reference = functools.cache(anndata.read_h5ad)


def check_import(path: str, reference: str) -> None:
    got, want = anndata.read_h5ad(path), read_reference(reference)
    pd.testing.assert_frame_equal(got.obs, want.obs)
    assert set(got.obsm) == set(want.obsm)
    for key, value in got.obsm.items():
        if isinstance(value, ak.Array):
            assert value.type == want.obsm[key].type and value.to_list() == want.obsm[key].to_list(), key
        elif key == "waveform_ground_truth":
            ours, theirs = (
                [[{**record, "path": ""} for record in json.loads(text)] for text in frame["records_json"]]
                for frame in (value, want.obsm[key])
            )
            assert ours == theirs
        elif key == "ground_truth":
            pd.testing.assert_frame_equal(value, want.obsm[key])
        else:
            assert_array_equal(value, want.obsm[key], key, strict=True)
    for key in "raw_waveforms_channels_json", "raw_spectra_channels_json":
        assert got.uns["vibframe_anndata"][key] == want.uns["vibframe_anndata"][key]


def check_speeds(path: str, hz: str) -> None:
    obsm = anndata.read_h5ad(path).obsm
    present = obsm["raw_waveforms_positions"] >= 0
    assert present.any()
    assert_array_equal(obsm["raw_waveforms_speed_hz"], np.where(present, float(hz), np.nan), strict=True)


def check_features(path: str, stem: str) -> None:
    want = anndata.read_h5ad(path)
    micros = [int(name.rpartition("/")[2]) for name in want.obs_names]
    leading = ["snapshot_id", *(c for c in ("source", "machine") if c in want.obs), "snap_t", "timestamp"]
    parquet = pd.read_parquet(stem + ".parquet")
    assert set(parquet.dtypes[len(leading) :]) == {want.X.dtype}
    for got in (
        parquet,
        pd.read_csv(stem + ".csv", float_precision="round_trip"),
        pd.read_csv(stem + ".tsv.gz", sep="\t", float_precision="round_trip"),
    ):
        assert list(got) == leading + list(want.var_names)
        for name in leading[:-2]:
            assert list(got[name]) == list(want.obs[name])
        assert list(got["snap_t"]) == micros
        assert list(pd.to_datetime(got["timestamp"])) == list(pd.to_datetime(micros, unit="us", utc=True))
        assert_array_equal(np.asarray(got[want.var_names], want.X.dtype), want.X)


if __name__ == "__main__":
    warnings.simplefilter("ignore", anndata.ExperimentalFeatureWarning)
    mode, *names = sys.argv[1:]
    for first, second in zip(names[::2], names[1::2], strict=True):
        print(first, flush=True)
        {"imports": check_import, "speeds": check_speeds, "features": check_features}[mode](first, second)
