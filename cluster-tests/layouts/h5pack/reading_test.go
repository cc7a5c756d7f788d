package h5pack_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// A desk is a folder with copies of the samples.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir()}
	if err := os.CopyFS(d.dir, os.DirFS(filepath.Join(rig.Root(t), "layouts/h5pack/testdata"))); err != nil {
		t.Fatal(err)
	}
	return d
}

// expect runs a subcommand, which must end with the status and say all the texts.
func (d desk) expect(code int, line string, texts ...string) {
	d.Helper()
	got := rig.In(d.dir, append([]string{rig.Sheaf(d.T), "h5pack"}, strings.Fields(line)...)...).Run(d.T)
	for _, text := range append(texts, "") {
		if got.Code != code || !strings.Contains(got.Stdout+got.Stderr, text) {
			d.Fatalf("%s: want status %d and %q: %v", line, code, text, got)
		}
	}
}

// python runs a script in which rows(FILE) is everything in /data, as h5py reads it.
func (d desk) python(script string) {
	d.Helper()
	rig.In(d.dir, tools.H5py(d.T), "-c", `import h5py, os, numpy as np
def rows(path):
    with h5py.File(path) as f:
        return {k: (dict(v.attrs), v.dtype, v.shape, [np.asarray(r).tobytes() for r in v]) for k, v in f["data"].items()}
`+script).Output(d.T)
}

func TestUnpackedFilesOfBothToolsPackAgain(t *testing.T) {
	d := newDesk(t)
	for name, flags := range map[string]string{"speech": "--compression lzf", "tones": "-p 3 --create-virtual --lossy", "modern": ""} {
		in := strings.NewReplacer("@", name).Replace
		d.expect(0, in("pack -c @/h5pack.yaml -d @ -o @1 "+flags))
		d.expect(0, in("unpack @1.h5"))
		d.expect(0, in("pack -c @1/h5pack.yaml -d @1 -o @2"))
	}
	d.expect(0, "unpack speech/speech.h5 -o theirs")
	d.expect(0, "unpack tones/tones.h5 -o joined")
	d.expect(0, "pack -c theirs/h5pack.yaml -d theirs -o speech3")
	d.expect(0, "pack -c joined/h5pack.yaml -d joined -o tones3")
	d.python(`
for name in "speech", "tones":
    assert rows(name + "1.h5") == rows(name + "2.h5") == rows(name + "3.h5"), name
a, b = rows("modern1.h5"), rows("modern2.h5")
assert b.pop("packed__filepath")[3] == [p.replace(b".wav", b".flac") for p in a.pop("packed__filepath")[3]]
assert a == b`)
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	d := newDesk(t)
	d.python(`
os.makedirs("outside"); os.makedirs("out"); os.symlink("../outside", "out/data")
paths = ["../../../outside/a.wav", os.path.abspath("outside/b.wav"), "c.wav", "c.wav", "c.wav/d.wav", "..", "e.mp3", "f.aiff", "x" * 300]
with h5py.File("odd.h5", "w") as f:
    f["data/a"] = np.arange(len(paths) * 4, dtype="i2").reshape(-1, 4)
    f["data/a"].attrs.update(parser="as_audioint16", sample_rate="8000")
    f["data/a_filepaths"] = np.array(paths, h5py.string_dtype())
    f["data/t"] = np.array(["=1+1", "007", " x ", "a\nb", "'=", "-", "é", '"', "NaN"], h5py.string_dtype())
    f["data/t"].attrs["parser"] = "as_utf8str"`)
	d.expect(1, "unpack odd.h5 -o out", "exists")
	d.expect(0, "unpack odd.h5 -o out --overwrite", "could not keep a stored path")
	d.expect(0, "pack -c out/h5pack.yaml -d out -o again")
	d.python(`
assert os.listdir("outside") == [] and sorted(os.listdir("out")) == ["data", "dataset.csv", "h5pack.yaml"]
for field in "at":
    assert rows("odd.h5")[field][1:] == rows("again.h5")[field][1:], field`)
}

func TestVirtualFilesNeverMislead(t *testing.T) {
	d := newDesk(t)
	d.expect(0, "virtual tones -o all -a year 2024 gain -3 -u", "joined 3 files")
	d.expect(0, "info all.h5", "gain: -3", "data/pcm  (7, 800)  int16", "tones/tones.pt2.h5: ok")
	d.python(`assert list(h5py.File("all.h5")["data/hz"]) == list(range(200, 1401, 200))`)
	d.expect(1, "virtual tones -o all", "exists")
	d.expect(0, "virtual tones -o some -f *pt1*", "joined 2 files")
	d.expect(0, "checksum tones --save sums")
	d.expect(0, "checksum sums.sha256", "OK")

	d.python(`h5py.File("tones/tones.pt1.h5", "r+")["data/hz"][0] = 1`)
	d.expect(1, "show all.h5", "not the file that was joined")
	d.expect(1, "unpack tones/tones.h5 -o out", "does not match")
	d.expect(1, "checksum tones/tones.sha256 --json", "mismatch", "1 of 4")
	d.python(`h5py.File("tones/tones.pt1.h5", "r+")["data/pcm"].attrs["sample_rate"] = "8000"`)
	d.expect(1, "virtual tones -o mixed", "sample_rate of pcm")
	d.python(`os.remove("tones/tones.pt1.h5")`)
	d.expect(1, "info tones/tones.h5", "tones.pt1.h5: missing")
	d.expect(1, "unpack all.h5 -o out", "partition is missing")
	d.python(`assert not [n for n in os.listdir() if n in ("out", "mixed.h5") or n.startswith(".")]`)
}

func TestShowPrintsSavesAndPlays(t *testing.T) {
	d := newDesk(t)
	d.expect(0, "show speech/speech.h5 -r -1 -f tokens text", "row 3\n  tokens: [-5, 600]\n  text: go \"left\"\n")
	d.expect(0, "show -f split speaker modern/illustration.h5 -r 1:2 --json", `{"fields":{"speaker":9,"split":"test"},"row":1}`)
	d.expect(1, "show speech/speech.h5 -r 4", "no row 4")
	d.expect(1, "show speech/speech.h5 -f txet", "no field")
	if err := os.WriteFile(filepath.Join(d.dir, "afplay"), []byte("#!/bin/sh\ncp \"$1\" heard.wav\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	rig.In(d.dir, rig.Sheaf(t), "h5pack", "show", "speech/speech.h5", "-p", "-s", "clips").With("PATH=" + d.dir + ":" + os.Getenv("PATH")).Output(t)
	d.python(`assert len({open(n, "rb").read() for n in ("heard.wav", "clips/audio/yes.wav", "speech/audio/yes.wav")}) == 1`)
}
