"""Usage: parquet_judge.py SHEAF. Takes files of pandas and pyarrow through audata and back."""

import datetime as dt
import decimal
import gzip
import json
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

SHEAF = sys.argv[1]
random = np.random.default_rng(21)


def sheaf(line: str, refusal: str = "") -> str:
    done = subprocess.run([SHEAF, *line.split()], capture_output=True, text=True, check=False)
    assert (done.returncode != 0) == bool(refusal) and refusal in done.stderr, (line, done.stderr)
    return done.stdout


def through(source: str, flags: str = "", launcher: str = "") -> pd.DataFrame:
    sheaf(f"{launcher} audata import {source} -o t.h5 --table t --force --no-sync {flags}")
    sheaf("audata read t.h5 t -o back.parquet --force --no-sync")
    return pd.read_parquet("back.parquet")


def cells(column: Any, flags: str = "", **options: Any) -> list[str]:
    """Returns a column as audata read prints it."""
    pq.write_table(pa.table({"x": column}), "x.parquet", **options)
    sheaf(f"audata import x.parquet --force --no-sync {flags}")
    return [line.strip('"') for line in sheaf("audata read x.h5 x").splitlines()[1:]]


def refused(column: Any, why: str, flags: str = "") -> None:
    pq.write_table(pa.table({"x": column, "y": range(len(column))}), "x.parquet")
    sheaf(f"audata import x.parquet --force {flags}", why)
    assert list(through("x.parquet", "--type x=skip")) == ["y"]


def frame(rows: int) -> pd.DataFrame:
    steps = np.arange(rows)
    made = pd.DataFrame({"time": pd.to_datetime(1709287200_000 + 4 * steps, unit="ms", utc=True).as_unit("ns")})
    for name in "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split():
        made[name] = random.integers(np.iinfo(name).min, np.iinfo(name).max, rows, dtype=name)
    made["f4"] = random.random(rows, dtype=np.float32)
    made["f8"] = np.where(steps % 7 == 0, np.nan, random.normal(size=rows))
    made["flag"] = steps % 3 == 0
    made["text"] = [f"=é {n}" for n in steps]
    made["grade"] = pd.Categorical.from_codes(random.choice([-1, 0, 2], rows), ["low", "unused", "high"], ordered=True)
    made["lag"] = pd.to_timedelta(steps - 5, unit="us").as_unit("ns")
    made["list"] = [np.arange(n % 4, dtype=np.float32) for n in steps]
    return made


def test_ways_to_store() -> None:
    want = frame(3000)
    plain = {"use_dictionary": ["grade"], "data_page_size": 2000, "write_batch_size": 100}
    encodings = {"time": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "f8": "BYTE_STREAM_SPLIT"}
    ways: list[dict[str, Any]] = [
        {},
        {"compression": "gzip", "row_group_size": 700, "use_deprecated_int96_timestamps": True},
        {"compression": "zstd", "data_page_version": "2.0", "column_encoding": encodings, **plain},
        {"compression": "lz4", "dictionary_pagesize_limit": 500, "write_batch_size": 100},
        {"compression": "brotli", "write_page_checksum": True},
        {"compression": None, **plain},
    ]
    for way in ways:
        want.to_parquet("t.parquet", **way)
        pd.testing.assert_frame_equal(through("t.parquet"), want, obj=str(way))


def test_ranks_agree() -> None:
    want = frame(70_000)
    want.to_parquet("t.parquet")
    pd.testing.assert_frame_equal(through("t.parquet", launcher=f"run -n 3 -- {SHEAF}"), want)


def test_types() -> None:
    noon = dt.datetime(2024, 3, 1, 12)
    for unit in ("s", "ms", "us", "ns"):
        zoned, naive = pa.timestamp(unit, "Asia/Tokyo"), pa.timestamp(unit)
        assert cells(pa.array([noon, None], zoned), "--zone Europe/Oslo") == ["2024-03-01T12:00:00Z", ""]
        assert cells(pa.array([noon], naive), "--zone Europe/Oslo") == ["2024-03-01T11:00:00Z"]
        assert cells(pa.array([dt.timedelta(seconds=-90)], pa.duration(unit))) == ["-90.0"]
    assert cells([noon], "--zone +01:00", flavor="spark", store_schema=False) == ["2024-03-01T12:00:00Z"]
    assert cells([dt.date(1960, 2, 29)]) == ["1960-02-29T00:00:00Z"]
    assert cells(pa.array([dt.time(1, 0, 1)], pa.time32("ms"))) == ["3601.0"]
    assert cells(np.array([-1.5, 2**-24, np.inf], np.float16)) == ["-1.5", "5.9604645e-08", "inf"]
    assert cells([1, None]) == ["1.0", ""]
    assert cells([True, None, False]) == ["true", "", "false"]
    assert cells([None, None]) == ["", ""]
    assert cells([[1.0, None], None, []]) == ["[1.0,NaN]", "[]", "[]"]
    assert cells(pa.array([uuid.UUID(int=5).bytes], pa.uuid())) == [str(uuid.UUID(int=5))]
    money = [decimal.Decimal("-0.05"), None, decimal.Decimal("1234567.89")]
    for kind in (pa.decimal128(9, 2), pa.decimal128(38, 18), pa.decimal256(50, 2)):
        for integers in (False, True):
            assert cells(pa.array(money, kind), store_decimal_as_integer=integers) == ["-0.05", "", "1234567.89"]
    assert cells([1709287200.004], "--type x=time --epoch unix") == ["2024-03-01T10:00:00.004Z"]


def test_repeated_hour() -> None:
    times = pd.date_range("2024-10-26 23:00", periods=8, freq="30min", tz="UTC")
    wall = times.tz_convert("Europe/Oslo").tz_localize(None)
    assert cells(wall, "--zone Europe/Oslo") == list(times.strftime("%Y-%m-%dT%H:%M:%SZ"))
    refused(wall[2:3], "--repeated-time", "--zone Europe/Oslo")
    assert cells(wall[2:3], "--zone Europe/Oslo --repeated-time last") == ["2024-10-27T01:00:00Z"]


def test_date_and_time() -> None:
    pq.write_table(pa.table({"day": [dt.date(2024, 3, 1)], "time": [dt.time(10, 0, 0, 5)]}), "t.parquet")
    sheaf("audata import t.parquet --force", "--date-time")
    got = through("t.parquet", "--date-time day,time --zone +01:00")
    assert got.to_dict("list") == {"time": [pd.Timestamp("2024-03-01 09:00:00.000005Z")]}
    sheaf("audata append t.h5 t t.parquet", "already has 1 of the 1 row")


def test_refusals() -> None:
    long = decimal.Decimal("12345678901234567.891")
    refused([long], "row 1, column x: the decimal 12345678901234567.891 has more digits")
    assert cells([long], "--type x=string") == [str(long)]
    assert cells([long], "--type x=real") == ["1.2345678901234568e+16"]
    refused([dt.date(9999, 12, 31)], "column x: 9999-12-31 is outside the years")
    assert cells([dt.date(9999, 12, 31)], "--type x=string") == ["9999-12-31"]
    grades = pa.array(pd.Categorical(["low", "high"], ["low", "high"], ordered=True))
    pq.write_table(pa.table({"x": grades}), "x.parquet", use_dictionary=False)
    sheaf("audata import x.parquet --force", "column x is ordered, and the file does not keep the order")
    assert list(through("x.parquet", "--levels x=low,high --ordered x").x.cat.categories) == ["low", "high"]
    refused([2**60 + 1, None], "column x has nulls")
    refused([b"\xff"], "row 1, column x")
    refused([["a"]], "column x has nested values")
    refused(pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "column x has nested values")
    refused(pa.array(pd.period_range("2024-01", periods=2, freq="M").array), "column x has periods")


def test_indexes_and_structs() -> None:
    small = pd.DataFrame({"v": [1.5, 2.5, 3.5], "k": [7, 3, 5]})
    for indexed in (small.set_index("k"), small.iloc[[2, 0, 1]], small.set_axis(pd.RangeIndex(4, 10, 2, name="n"))):
        indexed.to_parquet("t.parquet")
        pd.testing.assert_frame_equal(through("t.parquet"), indexed.reset_index())
    pq.write_table(pa.table({"at": [{"x": 1, "lag": dt.timedelta(seconds=2)}]}), "t.parquet")
    assert through("t.parquet").to_dict("list") == {"at.x": [1], "at.lag": [dt.timedelta(seconds=2)]}


def test_a_range_of_other_rows() -> None:
    whole = pa.Table.from_pandas(pd.DataFrame({"v": [10, 11, 12]}, index=pd.RangeIndex(9, 4, -2, name="n")))
    for part, columns in ((whole, ["n", "v"]), (whole.slice(1), ["v"]), (pa.concat_tables([whole, whole]), ["v"])):
        pq.write_table(part, "t.parquet")
        pd.testing.assert_frame_equal(through("t.parquet"), pd.read_parquet("t.parquet").reset_index()[columns])


def test_only_pandas_describes_the_columns() -> None:
    """fastparquet writes no schema of Arrow's."""
    want = frame(5)[["time", "grade"]]
    naive = pa.Table.from_pandas(want.assign(time=want.time.dt.tz_convert("Asia/Tokyo").dt.tz_localize(None)))
    with pq.ParquetWriter("t.parquet", naive.schema, store_schema=False, use_deprecated_int96_timestamps=True) as out:
        out.write_table(naive)
        out.add_key_value_metadata(naive.schema.metadata)
    pd.testing.assert_frame_equal(through("t.parquet", "--zone Asia/Tokyo"), want)


def test_what_is_missing() -> None:
    assert cells([decimal.Decimal("-999.00"), decimal.Decimal("1.50")], "--missing -999") == ["", "1.5"]
    assert cells([-999, 1], "--missing -9.99e2") == ["", "1.0"]
    assert cells(np.array([1e20, -99999999, 1], "f4"), "--missing 1e20 --missing -99999999") == ["", "", "1.0"]
    assert cells([2**60], f"--missing {2**60 + 1}") == [str(2**60)]
    assert cells([dt.date(9999, 12, 31)], "--missing 9999-12-31") == [""]
    assert cells(pa.array([-(2**63)], pa.timestamp("ns"))) == [""]
    assert cells(pa.array([1.5, np.nan]), "--type x=factor") == ["1.5", ""]
    pq.write_table(pa.table({"user": [1.0, np.nan], "item": ["a", "b"], "value": [1, 2]}), "t.parquet")
    sheaf("matrix build t.parquet -o m.h5", "row 2, column user: the cell is null")


def appended(column: Any, flags: str = "", refusal: str = "") -> list[str]:
    """Appends to what cells has imported."""
    pq.write_table(pa.table({"x": column}), "y.parquet")
    sheaf(f"audata append x.h5 x y.parquet --no-sync {flags}", refusal)
    return [line.strip('"') for line in sheaf("audata read x.h5 x").splitlines()[1:]]


def test_appended_cells() -> None:
    for flag in ("x=%Y-%d-%m", "%Y-%d-%m --type x=time"):
        cells(["2024-13-01"], f"--time-format {flag}")
        assert appended(["2024-03-04"])[1] == "2024-04-03T00:00:00Z"
    cells([1])
    for column in (["007"], [dt.timedelta(days=1)]):
        appended(column, refusal="--number x")
    appended([decimal.Decimal("9007199254740992.5")], refusal="--type x=real rounds")
    assert appended(["007"], "--number x") == ["1", "7"]
    cells(pa.array([[0.5]], pa.list_(pa.float32())))
    appended([[0.1], [], [1234567.89]], refusal="row 3, column x: 1234567.89 would be rounded")
    assert appended([[0.1, 2], [], [1234567.89]], "--lossy") == ["[0.5]", "[0.1,2.0]", "[]", "[1234567.9]"]


def test_folders_and_appending() -> None:
    sites = pd.DataFrame({"v": [1.5, 2.5, 3.5], "month": [2, 10, 10], "site": ["a/b c", None, "z"]})
    for row, keys in enumerate(("2/site=a%2Fb%20c", "10/site=__HIVE_DEFAULT_PARTITION__", "10/site=z")):
        Path(f"ward/sites/month={keys}").mkdir(parents=True)
        sites[["v"]][row : row + 1].to_parquet(f"ward/sites/month={keys}/part-0.parquet", index=False)
    pd.testing.assert_frame_equal(through("ward/sites"), sites.astype({"site": "category"}))
    want = frame(40)
    want[:30].to_parquet("ward/ecg.parquet")
    want[30:].to_parquet("more.pq", index=False)
    Path("ward/events.csv").write_text("what,n\nx,1\n")
    tables = json.loads(sheaf("audata import ward --json"))["tables"]
    assert [(t["path"], t["rows"]) for t in tables] == [("/ecg", 30), ("/events", 1), ("/sites", 3)]
    sheaf("audata append ward.h5 ecg more.pq")
    sheaf("audata read ward.h5 ecg -o all.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("all.parquet"), want)
    sheaf("audata import ward -o ward/ecg.parquet --force", "both an input and the output")


def test_names_say_formats() -> None:
    frame(5).to_parquet("t.parquet")
    through("t.parquet")
    for name in ("o.csv", "o.CSV.gz", "o.tsv.gz", "o.jsonl", "zoned.parquet"):
        sheaf(f"audata read t.h5 t -o {name} --zone Europe/Oslo")
    assert gzip.decompress(Path("o.CSV.gz").read_bytes()) == Path("o.csv").read_bytes()
    pd.testing.assert_frame_equal(pd.read_csv("o.tsv.gz", sep="\t"), pd.read_csv("o.csv"))
    assert pd.read_csv("o.csv").text[0] == "'=é 0"
    assert pd.read_json("o.jsonl", lines=True).text[0] == "=é 0"
    assert str(pd.read_parquet("zoned.parquet").time.dt.tz) == "Europe/Oslo"
    for name in ("o.xlsx", "o.h5", "o.parquet.gz", "o.csv.zst", "o.parquet --json"):
        sheaf(f"audata read absent.h5 t -o {name}", "stands for")


for test in [value for name, value in globals().items() if name.startswith("test_")]:
    test()
