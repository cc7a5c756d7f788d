"""Writes adios2_zfp3.bp and adios2_zfp4.bp, and prints the CRC-32 of each array as ADIOS2 reads it. See README.md."""

import zlib

import adios2
import numpy as np

CASES = [
    ("accuracy", "f8", [5, 6, 7], {"accuracy": "0.01"}),
    ("precision", "f4", [10, 21], {"precision": "14"}),
    ("rate", "f4", [210], {"rate": "9.5"}),
    ("thin", "f8", [6, 1, 35], {"accuracy": "0.01"}),
    ("row", "f4", [1, 210], {"rate": "12.0"}),
    ("int32", "i4", [10, 21], {"precision": "28"}),
    ("int64", "i8", [5, 6, 7], {"rate": "20"}),
]

for version in "34":
    with adios2.open(f"adios2_zfp{version}.bp", "w", "BP" + version) as out:
        for name, dtype, count, parameters in CASES:
            for block in range(2):
                cells = (1e4 * np.sin(np.arange(210) / 7 + block)).astype(dtype)
                start = [block * count[0]] + [0] * len(count[1:])
                out.write(name, cells, [2 * count[0], *count[1:]], start, count, [("zfp", parameters)])

for path in "adios2_zfp3.bp", "adios2_zfp4.bp", "adios2_zfp_fortran.bp":
    with adios2.open(path, "r") as file:
        for name in file.available_variables():
            print(path, name, f"{zlib.crc32(file.read(name).tobytes()):08x}")
