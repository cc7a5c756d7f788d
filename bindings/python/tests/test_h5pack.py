"""sheaf.h5pack as a data set, and on bad files. cluster-tests/layouts/h5pack compares its values with Go's."""

import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import soundfile

import sheaf
import sheaf.h5pack


@pytest.fixture(autouse=True)
def samples(own_folder, root):
    shutil.copytree(root / "layouts/h5pack/testdata", ".", dirs_exist_ok=True)


@pytest.fixture
def joined(run, command):
    run(command, "h5pack", "virtual", "tones", "-o", "all.h5", "--no-sync")
    return "all.h5"


def test_the_interface_of_h5pack():
    with sheaf.h5pack.open("modern/illustration.h5", fields=["split", "packed"], audio_dtype="int16") as data:
        assert len(data) == len(list(data)) == len(data.data["split"]) == 3
        assert data.fields == list(data[np.int64(-1)]) == ["split", "packed"]
        assert data.categories("split")[data.read("split", 1, decode=False)] == data[1]["split"] == "test"
        assert data.read("speaker", 1) == 9 and data.filepath("split", 0) is None
        samples, rate = soundfile.read("modern/ragged/" + data.filepath("packed", -1), dtype="int16")
        np.testing.assert_array_equal(data[2]["packed"], samples.T, strict=True)
        assert data.sample_rate("packed") == rate
        assert data.read("packed", 0, decode=False).tobytes().startswith(b"fLaC")


def test_bad_arguments():
    data = sheaf.h5pack.open("speech/speech.h5")
    h5py.File("other.h5", "w").close()
    for call, kind, message in [
        (lambda: data[4], IndexError, "no row 4"),
        (lambda: data.read("text", -5), IndexError, "no row -5"),
        (lambda: data[0.5], TypeError, "integer"),
        (lambda: data.read("audio__filepath", 0), KeyError, "it has audio"),
        (lambda: data.categories("text"), ValueError, "not categorical"),
        (lambda: data.sample_rate("text"), ValueError, "not audio"),
        (lambda: sheaf.h5pack.open(data.file, ["txet"]), KeyError, "txet"),
        (lambda: sheaf.h5pack.open(data.file, audio_dtype="int8"), ValueError, "audio_dtype"),
        (lambda: sheaf.h5pack.open("gone.h5"), FileNotFoundError, "gone.h5"),
        (lambda: sheaf.h5pack.open("speech/dataset.csv"), sheaf.DamagedError, "not an HDF5 file"),
        (lambda: sheaf.h5pack.open("other.h5"), ValueError, "no group /data"),
    ]:
        with pytest.raises(kind, match=message):
            call()


def checksums(data):
    return [(int(row["hz"]), row["pcm"].tobytes()) for row in data]


def serve(data, answers):
    answers.put([checksums(data) for _ in range(20)])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_share_a_data_set_that_is_in_use(joined, method):
    data = sheaf.h5pack.open(joined)
    expected = checksums(data)
    os.chdir("speech")
    context = multiprocessing.get_context(method)
    answers = context.Queue()
    workers = [context.Process(target=serve, args=(data, answers)) for _ in range(2)]
    for worker in workers:
        worker.start()
    assert checksums(data) == expected
    assert [answers.get(timeout=60) for _ in workers] == [[expected] * 20] * 2
    for worker in workers:
        worker.join()


def test_threads_read_more_partitions_than_stay_open(joined, monkeypatch):
    monkeypatch.setattr("sheaf._h5pack_files._MOST_OPEN", 1)
    before = len(os.listdir("/proc/self/fd"))
    with sheaf.h5pack.open(joined) as data, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(checksums, [data] * 9)) == [checksums(data)] * 9
        assert len(os.listdir("/proc/self/fd")) == before + 1
    assert len(os.listdir("/proc/self/fd")) == before


def test_a_virtual_file_never_misleads(joined):
    earlier = sheaf.h5pack.open(joined)
    with h5py.File("tones/tones.pt1.h5", "r+") as part:
        part["data/hz"][0] = 1
    with pytest.raises(sheaf.DamagedError, match="has changed since"):
        earlier[2]
    with pytest.raises(sheaf.DamagedError, match="not the file that was joined"):
        sheaf.h5pack.open(joined)
    with h5py.File("tones/tones.pt1.h5", "r+") as part:
        part["data/pcm"].attrs["sample_rate"] = "44100"
    with pytest.raises(sheaf.DamagedError, match="sample_rate of pcm"):
        sheaf.h5pack.open("tones/tones.h5")
    os.remove("tones/tones.pt1.h5")
    for path in joined, "tones/tones.h5":
        with pytest.raises(FileNotFoundError, match="tones.pt1.h5 is missing"):
            sheaf.h5pack.open(path)


def test_damaged_rows_and_flac_without_a_length():
    whole = sheaf.h5pack.open("modern/illustration.h5")[0]["packed"]
    with h5py.File("modern/illustration.h5", "r+") as file:
        flac = file["data/packed"][0]
        file["data/packed"][1] = flac[: len(flac) // 2]
        flac[22:26] = 0  # the number of frames, which an encoder that writes to a pipe leaves out
        file["data/packed"][0] = flac
        file["data/split"][0] = 200
    data = sheaf.h5pack.open("modern/illustration.h5")
    np.testing.assert_array_equal(data.read("packed", 0), whole, strict=True)
    with pytest.raises(sheaf.DamagedError, match="field packed, row 1"):
        data.read("packed", 1)
    with pytest.raises(sheaf.DamagedError, match="the code 200"):
        data.read("split", 0)
