package compat

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/cluster-tests/rig/oracle"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/worker"
)

// putRows adds rows of 101 cells, each byte of which is one of so many.
func putRows[T bpindex.Element](s *worker.Step, name string, rows, distinct int, seed uint64) error {
	values, random := make([]T, rows*101), rand.New(rand.NewPCG(seed, 0))
	for i := range mem.Bytes(values) {
		mem.Bytes(values)[i] = byte(random.IntN(distinct))
	}
	if name == "local" {
		return worker.Put(s, name, values, worker.Local([]int{rows, 101}))
	}
	return worker.Put(s, name, values, worker.Joined([]int{rows, 101}))
}

// writeTwin writes the same values whatever the level.
func writeTwin(t *testing.T, files, level int) string {
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 3, worker.Options{Files: files, Compression: level, Buffer: 1 << 20})
	for step := range 3 {
		job.Step(func(s *worker.Step, rank int) error {
			// Blocks of several pieces, of one that is split by bytes, and of one that is not.
			rows, seed, w := []int{1400, 30, 7}[rank], uint64(3*step+rank), job.Writers[rank]
			return errors.Join(
				w.SetCompression("mixed", level*((step+rank)%2)), w.SetCompression("late", level*(step/2)), w.SetCompression("early", level*(1-step/2)),
				putRows[int8](s, "int8", rows, 3, seed), putRows[uint16](s, "uint16", rows, 3, seed),
				putRows[float32](s, "float32", rows, 3, seed), putRows[float64](s, "float64", rows, 3, seed),
				putRows[complex64](s, "complex64", rows, 3, seed), putRows[complex128](s, "complex128", rows, 3, seed),
				putRows[int64](s, "noise", rows, 256, seed), putRows[int32](s, "zeros", rows, 1, seed), putRows[uint8](s, "tiny", rank, 3, seed),
				putRows[float64](s, "mixed", rows, 3, seed), putRows[int16](s, "late", rows, 3, seed), putRows[int16](s, "early", rows, 3, seed),
				putRows[float32](s, "local", rows, 3, seed))
		})
	}
	job.Close()
	return job.Path
}

func TestCompressedOutputsReadAsTheirPlainTwins(t *testing.T) {
	t.Parallel()
	plain := writeTwin(t, 1, 0)
	for files, level := range []int{1, 4} {
		compressed := writeTwin(t, files, level)
		t.Run(fmt.Sprint("ADIOS2's Python, files=", files), func(t *testing.T) {
			const variables, reads = 13, 2*3*3 + 1
			got := oracle.Python(tools.ADIOS2WithBlosc(t, "python"), "compare_adios2.py", compressed, plain).Output(t)
			if strings.TrimSpace(got) != fmt.Sprint(variables*reads) {
				t.Errorf("it compared %s reads", got)
			}
		})
		t.Run(fmt.Sprint("bpls, files=", files), func(t *testing.T) {
			for _, flags := range []string{"-lD", "-d -s 1,1390,50 -c 2,45,3 float64 mixed late uint16"} {
				list := func(path string) string {
					return rig.In("", append([]string{tools.ADIOS2WithBlosc(t, "bpls"), path}, strings.Fields(flags)...)...).Output(t)
				}
				if got, want := list(compressed), list(plain); got != want || len(want) < 1000 {
					t.Errorf("bpls %s gives\n%.2000s\nwant\n%.2000s", flags, got, want)
				}
			}
		})
		if files == 0 {
			continue
		}
		t.Run("bpdump", func(t *testing.T) {
			if got := rig.In("", tools.ADIOS1(t, "bpdump"), compressed).Output(t); !strings.Contains(got, "End of") {
				t.Errorf("it stops at %s", got[max(0, len(got)-500):])
			}
		})
		t.Run("export", func(t *testing.T) {
			want := filepath.Join(t.TempDir(), "plain.h5")
			oracle.Sheaf(t, "", "export", plain, want).Output(t)
			for _, flag := range []string{"--link", "--gzip=1", "--force"} {
				got := filepath.Join(t.TempDir(), "out.h5")
				oracle.Sheaf(t, "", "export", flag, compressed, got).Output(t)
				for _, name := range []string{"/float64", "/mixed", "/late", "/local/2/0"} {
					if !bytes.Equal(dumped(t, got, name), dumped(t, want, name)) {
						t.Errorf("%s: %s differs", flag, name)
					}
				}
			}
		})
	}
}

// The planes that rounding clears, and those with the last bits of noisy values, have zstd frames that Sheaf makes itself.
func TestADIOS2ReadsRoundedArrays(t *testing.T) {
	t.Parallel()
	const n = 40_000
	values := make([]float64, n)
	for i := range values {
		values[i] = 300 + 20*math.Sin(float64(i)/30) + 5*math.Sin(float64(i)*float64(i))
	}
	job := jobtest.Create(t, filepath.Join(t.TempDir(), "out.bp"), 1, worker.Options{})
	job.Step(func(s *worker.Step, _ int) (err error) {
		for _, tolerance := range []float64{0.1, 0.01, 0.001, 0.0001} {
			name := fmt.Sprint(tolerance)
			err = errors.Join(err, job.Writers[0].SetLossyCompression(name, 1, worker.Bound{Tolerance: tolerance}), worker.Put(s, name, values, worker.Joined([]int{n})))
		}
		return errors.Join(err, worker.Put(s, "exact", values, worker.Joined([]int{n})))
	})
	job.Close()
	const script = `import sys, adios2
f = adios2.FileReader(sys.argv[1])
for name in "0.1", "0.01", "0.001", "0.0001":
    got, info, tolerance = f.read(name), f.available_variables()[name], float(name)
    assert tolerance / 4 < abs(got - f.read("exact")).max() <= tolerance, name
    assert abs(float(info["Min"]) - got.min()) < 1e-3 and abs(float(info["Max"]) - got.max()) < 1e-3, info
    assert f.read_attribute(name + "/quantization_maximum_absolute_error") == tolerance, name`
	rig.In("", tools.ADIOS2WithBlosc(t, "python"), "-c", script, job.Path).Output(t)
}

// dumped returns the bytes of a dataset, as h5dump reads them.
func dumped(t *testing.T, file, name string) []byte {
	out := filepath.Join(t.TempDir(), "bytes")
	rig.In("", tools.Tool(t, "h5dump", "hdf5-tools"), "-d", name, "-b", "LE", "-o", out, file).Output(t)
	b, err := os.ReadFile(out)
	rig.Must(t, err)
	if len(b) == 0 {
		t.Fatalf("%s has nothing in %s", file, name)
	}
	return b
}

func TestACompressedDemoIsListedAndRecovered(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	listing := oracle.Sheaf(t, dir, "demo", "--compress", "3", "--steps", "3").Output(t)
	if !regexp.MustCompile(`\nT .* compressed 1\.\d\dx to \d+ KiB\n`).MatchString(listing) {
		t.Errorf("the listing is\n%s", listing)
	}
	oracle.Sheaf(t, dir, "recover", "--keep-steps", "2", "heat.bp").Output(t)
	got := rig.Decode[struct {
		Variables map[string]struct {
			Bytes  int
			Stored int `json:"stored_bytes"`
		}
	}](t, oracle.Sheaf(t, dir, "ls", "--json", "heat.bp").Output(t)).Variables["T"]
	if got.Bytes != 2*128*128*8 || got.Stored <= 0 || got.Stored >= got.Bytes {
		t.Errorf("T has %+v", got)
	}
}
