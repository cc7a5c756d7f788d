"""decoded.py FILE...: a line for each value that sheaf.h5pack reads, as python_test.go prints those of Go."""

import hashlib
import sys

import numpy as np

import sheaf.h5pack


def show(value: object) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        return f"{value.dtype} {list(value.shape)} {hashlib.sha256(value.tobytes()).hexdigest()}".replace(",", "")
    return f"string {value}" if isinstance(value, str) else f"int {value}"


for path in sys.argv[1:]:
    with sheaf.h5pack.open(path) as data:
        print(path, len(data), *(f"{name}={str(value).lower()}" for name, value in sorted(data.attrs.items())))
        for i, row in enumerate(data):
            for field, value in row.items():
                more: list[object] = []
                if data.is_audio(field):
                    stored = data.read(field, i, decode=False)
                    more = [data.sample_rate(field), data.filepath(field, i) or "", show(stored.ravel())]
                elif data.field_attrs(field)["parser"] == "as_categorical":
                    more = [len(data.categories(field)), show(data.read(field, i, decode=False))]
                print(path, i, field, show(value), *more)
