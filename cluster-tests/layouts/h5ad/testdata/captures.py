"""Prints every capture of some files as sheaf.h5ad reads it, or null for one that is missing.

Usage: captures.py FILE...
"""

import json
import pickle
import sys

import numpy as np

import sheaf


def bits(numbers: object) -> list[int]:
    return np.asarray(numbers, np.float64).reshape(-1).view(np.uint64).tolist()


for path in sys.argv[1:]:
    with sheaf.h5ad.open(path) as original, pickle.loads(pickle.dumps(original)) as f:
        for family, channels in f.channels.items():
            for row, snapshot in enumerate(f.snapshots):
                for channel in (c["channel_id"] for c in channels):
                    found = None
                    try:
                        c = f.capture(family, snapshot if row % 2 else row - len(f), channel)
                        numbers = [bits(x) for x in (c.samples, c.speed_hz, c.tacho_rising, c.tacho_falling)]
                        found = {"Bits": numbers, "Time": int(c.time.astype(np.int64)), "TimeKnown": c.time_known}
                    except KeyError as error:
                        assert "has no capture" in str(error)
                    print(json.dumps({"Path": path, "Family": family, "Row": row, "Channel": channel, "Found": found}))
