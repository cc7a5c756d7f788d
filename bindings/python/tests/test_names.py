"""Names as they were given, the attributes of a step, and lists of one element."""

import numpy as np
import pytest
import xarray

import sheaf


def test_attributes_have_a_value_in_each_step():
    with sheaf.Writer("a.bp") as w:
        for step in range(3):
            with w.step() as s:
                w.attribute("phase", f"step {step}")
                if step == 1:
                    w.attribute("late", 7)
                s.put("n", step)
    with sheaf.Reader("a.bp") as r:
        assert r.attributes_at(0) == {"phase": "step 0"}
        assert r.attributes_at(-2) == {"late": 7, "phase": "step 1"}
        assert r.attributes == {"late": 7, "phase": "step 2"}
        with pytest.raises(IndexError):
            r.attributes_at(3)
        with pytest.raises(sheaf.UsageError):
            r.attributes_at(None)


def test_a_list_of_one_stays_a_list():
    values = {"number": 1.5, "cell": np.array(2), "list": [1.5], "array": np.ones(1), "text": "a", "texts": ["a"]}
    with sheaf.Writer("a.bp") as w:
        for name, value in values.items():
            w.attribute(name, value)
    with sheaf.Reader("a.bp") as r:
        for name, value in values.items():
            np.testing.assert_array_equal(r.attributes[name], value, strict=True)


@pytest.fixture
def slashed():
    with sheaf.Writer("a.bp", exact_names=True) as w, w.step() as s:
        for name, value in {"/T": [1, 2], "x/": [5, 6], "/a": [3], "a": [4], "/fluid/p": [7, 8]}.items():
            s.put(name, value, shape=[len(value)])
        texts = {"/T/units": "K", "T/dims": "x", "x//units": "m", "/a/is": "slashed", "a/is": "bare"}
        for name, text in (texts | {"/title": "one", "title": "two", "/fluid/model": "ideal"}).items():
            w.attribute(name, text)
    return "a.bp"


def test_names_are_listed_as_given_and_found_by_their_other_spelling(slashed):
    with sheaf.Reader(slashed) as r:
        variables, attributes = r.variables, r.attributes_at(0)
        assert list(r) == ["/T", "/a", "/fluid/p", "a", "x/"]
        assert (variables["T"].name, variables["/x"].name, r["T"][0, 1], r["/a"][0, 0]) == ("/T", "x/", 2, 3)
        assert "T" in r and "T" in variables and "a/" not in variables and 5 not in variables
        assert (attributes["T/units"], attributes.get("/T/dims"), attributes.get("none", 1)) == ("K", "x", 1)
        assert (attributes["/title"], attributes["title"]) == ("one", "two")
        for look_up in variables.get, variables.__getitem__, r.__getitem__:
            with pytest.raises(KeyError, match="could be any of"):
                look_up("a/")


def test_the_rest_of_a_dict_takes_the_other_spelling_too(slashed):
    with sheaf.Reader(slashed) as r:
        keys, attributes = r.variables.keys(), r.attributes.copy()
        assert "T" in keys and keys >= {"T", "x"} and list(keys) == list(r) == list(reversed(keys))[::-1]
    with pytest.raises(KeyError, match="could be any of"):
        attributes.pop("title/")
    assert (attributes.pop("T/units"), attributes.pop("T/units", None)) == ("K", None)
    del attributes["fluid/model"], attributes["title"]
    assert "/fluid/model" not in attributes and attributes["title"] == "one"


def test_xarray_drops_the_slashes_unless_they_tell_names_apart(slashed):
    with pytest.warns(UserWarning, match="'_sheaf_hex_/a', 'fluid/p'"), xarray.open_dataset(slashed) as data:
        assert set(data.data_vars) == {"T", "a"} and sorted(data.attrs.values()) == ["one", "two"]
        assert data["T"].sel(x=6).item() == 2 and (data["T"].units, data["x"].units) == ("K", "m")
        assert (data["a"].item(), data["a"].attrs["is"], data.title) == (4, "bare", "two")
    with xarray.open_dataset(slashed, group="_sheaf_hex_") as data:
        assert (data["a"].item(), data["a"].attrs["is"]) == (3, "slashed")
    with xarray.open_dataset(slashed, engine="sheaf", group="fluid") as data:
        assert data["p"].values.tolist() == [[7, 8]] and data.attrs == {"model": "ideal"}
