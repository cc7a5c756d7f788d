package publish

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is a kind of file, by the name that users know.
type Format string

// The formats that Sheaf writes.
const (
	BP           Format = "BP"
	HDF5         Format = "HDF5"
	NetCDF       Format = "netCDF-4"
	VTKHDF       Format = "VTKHDF"
	AnnData      Format = "AnnData"
	CSV          Format = "CSV"
	TSV          Format = "TSV"
	Parquet      Format = "Parquet"
	MatrixMarket Format = "Matrix Market"
	JSON         Format = "JSON"
	JSONLines    Format = "JSON Lines"
	NumPy        Format = "NumPy"
	YAML         Format = "YAML"
	Text         Format = "text"
)

// extensions has, for each format that a name can promise, the usual extension first.
// Those that Sheaf does not write are the ones that somebody may well expect of it.
var extensions = map[Format]string{
	BP: ".bp .bp3 .bp4 .bp5", HDF5: ".h5 .hdf5 .hdf .he5", NetCDF: ".nc .nc4", VTKHDF: ".vtkhdf", AnnData: ".h5ad",
	CSV: ".csv", TSV: ".tsv .tab", Parquet: ".parquet .parq .pq", MatrixMarket: ".mtx", JSON: ".json", JSONLines: ".jsonl .ndjson",
	NumPy: ".npy", YAML: ".yaml .yml", Text: ".txt .text .md",

	"Zarr": ".zarr", "classic netCDF": ".nc3 .cdf .netcdf", "HDF4": ".h4 .hdf4", "XDMF": ".xdmf .xmf", "XML or HTML": ".xml .html",
	"VTK": ".vtk .vti .vtr .vts .vtu .vtp .vtm .pvd", "CGNS": ".cgns", "Exodus": ".exo", "Silo": ".silo",
	"GRIB": ".grib .grib2 .grb", "FITS": ".fits", "MATLAB": ".mat", "R data": ".rds .rdata", "Loom": ".loom", "MuData": ".h5mu", "NWB": ".nwb",
	"a NumPy archive": ".npz", "a pickle": ".pkl .pickle", "ORC": ".orc", "Avro": ".avro", "Arrow": ".arrow .feather", "SQLite": ".sqlite",
	"TOML": ".toml", "a spreadsheet": ".xls .xlsx .ods", "a list of checksums": ".sha256",
	"a picture or a film": ".png .gif .jpg .jpeg .tif .tiff .svg .pdf .mp4", "a sound": ".wav .flac .ogg .mp3 .aif .aiff",
	"an archive or a compressed file": ".zip .tar .tgz .gz .gzip .bz2 .xz .zst .zstd .lz4 .snappy .7z",
}

// FormatOf returns the format that a name promises, or "" if it promises none.
func FormatOf(name string) Format {
	extension := strings.ToLower(filepath.Ext(name))
	for format, list := range extensions {
		if slices.Contains(strings.Fields(list), extension) {
			return format
		}
	}
	return ""
}

// CheckFormat refuses a target whose name promises another format than those that its
// content can go by. A name such as out or run.001 promises none.
func CheckFormat(target string, content ...Format) error {
	return checkPromise(target, FormatOf(target), content)
}

func checkPromise(target string, promised Format, content []Format) error {
	if promised == "" || slices.Contains(content, promised) {
		return nil
	}
	var usual []string
	for _, format := range content {
		usual = append(usual, strings.Fields(extensions[format])[0])
	}
	return fmt.Errorf("the name %s stands for %s, and this writes %s: end it in %s", target, promised, content[0], strings.Join(usual, " or "))
}
