//go:build cgo

package audio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/h5pack/internal/audio"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func soundfile(t *testing.T, dir, script string) {
	t.Helper()
	tools.Tool(t, "flac", "flac") // which is installed together with the module
	cmd := exec.Command("/usr/bin/python3", "-c", "import glob, numpy as np, soundfile as sf\n"+script)
	cmd.Dir = dir
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("soundfile (Debian: python3-soundfile): %v\n%s", err, said)
	}
}

func TestDecodesAsSoundfileDoes(t *testing.T) {
	dir := t.TempDir()
	soundfile(t, dir, `
pcm = "PCM_16 PCM_24 PCM_32 FLOAT DOUBLE "
kinds = dict(WAV=pcm + "PCM_U8 ULAW ALAW IMA_ADPCM", WAVEX=pcm, RF64=pcm, AIFF=pcm, FLAC="PCM_16 PCM_24", OGG="VORBIS", MP3="MPEG_LAYER_III")
for kind, subtypes in kinds.items():
    for subtype in subtypes.split():
        for channels in 1, 2:
            name = f"{kind}-{subtype}-{channels}.sound"
            sf.write(name, np.random.default_rng(1).uniform(-.9, .9, (9001, channels)), 16000, subtype, format=kind)
            sf.read(name)[0].T.copy().tofile(name + ".f64")
            if subtype.startswith("PCM") or "LAW" in subtype:
                sf.read(name, dtype="int16")[0].T.copy().tofile(name + ".i16")`)
	files := must(filepath.Glob(dir + "/*.sound"))
	if len(files) != 56 {
		t.Fatalf("%d files were made", len(files))
	}
	for _, path := range files {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want := mem.View[float64](must(os.ReadFile(path + ".f64")))
			got, info, err := audio.Decode([]float64{7}, path)
			// An MP3 decoder's rounding depends on the size of the reads.
			same := func(a, b float64) bool { return a == b || info.Format == audio.MP3 && max(a-b, b-a) < 1e-6 }
			if err != nil || got[0] != 7 || !slices.EqualFunc(got[1:], want, same) {
				t.Fatalf("%d samples differ from soundfile's %d: %v", len(got)-1, len(want), err)
			}
			if probed, err := audio.Probe(path); probed != info || info.Rate != 16000 || info.Samples() != int64(len(want)) {
				t.Errorf("probed %+v, decoded %+v: %v", probed, info, err)
			}
			shorts, _, err := audio.Decode[int16](nil, path)
			if judged, absent := os.ReadFile(path + ".i16"); err != nil || absent == nil && !bytes.Equal(mem.Bytes(shorts), judged) {
				t.Errorf("int16 differs from soundfile's: %v", err)
			}
			if info.Float && !slices.Equal(shorts, audio.Convert[int16](got[1:])) || slices.Max(shorts) < 20000 {
				t.Error("int16 is not scaled")
			}
			whole := must(os.ReadFile(path))
			must(0, os.WriteFile(path, whole[:len(whole)*3/4], 0o666))
			if _, err := audio.Probe(path); !errors.Is(err, audio.ErrTruncated) {
				t.Errorf("a truncated file gave %v", err)
			}
		})
	}
}

func TestOthersReadWhatIsWritten(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	save := func(name string, content []byte) { must(0, os.WriteFile(filepath.Join(dir, name), content, 0o666)) }
	for i, e := range []audio.Encoding{audio.PCM16, audio.PCM24, audio.PCM32, audio.Float32, audio.Float64} {
		name, samples := string(rune('a'+i)), make([]float64, 3*1001)
		for i := range samples {
			samples[i] = float64(int32(random.Uint32())>>(32-min(e.Bits, 32))) / float64(int64(1)<<(min(e.Bits, 32)-1))
			if e == audio.Float32 {
				samples[i] = float64(float32(samples[i] / 3))
			} else if e.Float {
				samples[i] /= 3
			}
		}
		if got := audio.Narrowest(samples); got != e {
			t.Errorf("the narrowest for %v is %v", e, got)
		}
		var wav, aiff bytes.Buffer
		must(0, errors.Join(audio.WriteWAV(&wav, samples, 44100, 3, e), audio.WriteAIFF(&aiff, samples, 44100, 3, e)))
		save(name+".f64", mem.Bytes(samples))
		save(name+"_.wav", wav.Bytes())
		save(name+"_.aiff", aiff.Bytes())
		if e.Bits <= 24 {
			flac, _, err := audio.EncodeFLAC(nil, filepath.Join(dir, name+"_.wav"), e.Bits)
			save(name+"_.flac", must(flac, err))
			if back, _, err := audio.DecodeFLAC[float64](nil, flac); !slices.Equal(back, samples) {
				t.Errorf("FLAC of %d bits differs: %v", e.Bits, err)
			}
		}
	}
	empty := must(audio.AppendFLAC[int16](nil, nil, 8000, 1, 16))
	if back, info, err := audio.DecodeFLAC[int16](nil, empty); err != nil || len(back) > 0 || info.Rate != 8000 {
		t.Errorf("empty FLAC gave %+v, %v", info, err)
	}
	soundfile(t, dir, `
names = glob.glob("?_.*")
assert len(names) == 12
for name in names:
    samples, rate = sf.read(name)
    assert rate == 44100 and (samples.T.ravel() == np.fromfile(name[0] + ".f64")).all(), name`)
	if said, err := exec.Command("flac", "-t", dir+"/a_.flac", dir+"/b_.flac").CombinedOutput(); err != nil {
		t.Errorf("flac -t: %v\n%s", err, said)
	}
}

func TestOddWAVHeaders(t *testing.T) {
	var b bytes.Buffer
	must(0, audio.WriteWAV(&b, []int16{1, -2, 3}, 8000, 1, audio.PCM16))
	plain, path := b.String(), filepath.Join(t.TempDir(), "a.wav")
	sized := func(riff, data uint32) string {
		le := binary.LittleEndian
		return "RIFF" + string(le.AppendUint32(nil, riff)) + plain[8:40] + string(le.AppendUint32(nil, data)) + plain[44:]
	}
	for name, content := range map[string]string{
		"odd chunk":      plain[:36] + "junk\x01\x00\x00\x00x\x00" + plain[36:],
		"unpadded chunk": plain[:36] + "junk\x01\x00\x00\x00x" + plain[36:],
		"data first":     plain[:12] + plain[36:] + plain[12:36],
		"ffmpeg's pipe":  sized(0xffffffff, 0xffffffff),
		"SoX's pipe":     sized(0x7ffff024, 0x7ffff000),
		"never closed":   sized(0, 0),
		"no frames":      sized(36, 0)[:44],
	} {
		want := []int16{1, -2, 3}
		if strings.HasPrefix(name, "no ") {
			want = nil
		}
		must(0, os.WriteFile(path, []byte(content), 0o666))
		if got, _, err := audio.Decode[int16](nil, path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	for n := range len(plain) {
		must(0, os.WriteFile(path, []byte(plain[:n]), 0o666))
		if _, err := audio.Probe(path); err == nil {
			t.Errorf("the first %d bytes passed", n)
		}
	}
}

func TestNoSoundIsLostUnnoticed(t *testing.T) {
	dir := t.TempDir()
	soundfile(t, dir, `
def sound(name):
    sf.write(name, np.random.default_rng(1).uniform(-.5, .5, 30000), 16000)
    return open(name, "rb").read()
mp3, old, new = sound("a.mp3"), b"TAG" + bytes(125), b"ID3\3\0\0\0\0\x7f\0" + bytes(127 << 7)
for name, content in {"ogg.joined": sound("a.ogg") + sound("a.ogg"), "mp3.joined": mp3 + mp3,
        "tags.joined": new + mp3 + old + new + mp3, "tagged": new + mp3 + new + old}.items():
    open(name, "wb").write(content)
sf.write("adpcm.wav", np.zeros(4000), 8000, "IMA_ADPCM")
wav = open("adpcm.wav", "rb").read()
at = wav.index(b"data") + 4
open("adpcm.wav", "wb").write(b"RIFF" + bytes(4) + wav[8:at] + bytes(4) + wav[at + 4:])`)
	if info, err := audio.Probe(dir + "/adpcm.wav"); err == nil || !strings.Contains(err.Error(), "never closed") {
		t.Errorf("a compressed WAV file without its length gave %+v, %v", info, err)
	}
	for _, name := range []string{"ogg", "mp3", "tags"} {
		if _, err := audio.Probe(filepath.Join(dir, name+".joined")); err == nil || !strings.Contains(err.Error(), "several streams") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if info, err := audio.Probe(dir + "/tagged"); err != nil || info.Frames != 30000 {
		t.Errorf("an MP3 file with tags gave %+v, %v", info, err)
	}

	var b bytes.Buffer
	must(0, audio.WriteWAV(&b, []float64{1.0 / (1 << 31)}, 8000, 1, audio.PCM32))
	b.Bytes()[34] = 24 // in the low three of four bytes, as from arecord
	must(0, os.WriteFile(dir+"/padded.wav", b.Bytes(), 0o666))
	if info := must(audio.Probe(dir + "/padded.wav")); info.FitsBits(24) {
		t.Errorf("%+v would lose its low byte as FLAC", info)
	}
}
