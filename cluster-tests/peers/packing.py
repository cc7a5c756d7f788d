"""The h5pack workloads: mono 16-bit WAV files of 3 s at 16 kHz, each with a text and a number."""

from __future__ import annotations

import random
import wave
from pathlib import Path
from typing import NamedTuple

from programs import ENV_BIN, HERE, SHEAF

FILES = 2000
ROW_BYTES = 2 * 3 * 16000
CONFIG = """datasets:
  bench:
    data:
      file: dataset.csv
      fields:
        audio: {column: file, parser: as_audioint16}
        text: {column: text, parser: as_utf8str}
        score: {column: score, parser: as_float32}
"""


class Packing(NamedTuple):
    partitions: int
    workers: int  # 0 is each program's default
    sync: bool = False
    repeats: int = 1  # how often the CSV file lists each sound

    def prepare(self, folder: Path, scale: float) -> int:
        """Writes the input, and returns the bytes of its samples."""
        files, noise = max(2, int(FILES * scale)), random.Random(1).randbytes(2 * ROW_BYTES)
        for i in range(files):
            with wave.open(str(folder / f"{i:06}.wav"), "wb") as sound:
                sound.setparams((1, 2, 16000, 0, "NONE", ""))
                sound.writeframes(noise[i % ROW_BYTES :][:ROW_BYTES])
        rows = [f"{i % files:06}.wav,utterance number {i},{i / 8}\n" for i in range(files * self.repeats)]
        (folder / "dataset.csv").write_text("file,text,score\n" + "".join(rows))
        (folder / "h5pack.yaml").write_text(CONFIG)
        return len(rows) * ROW_BYTES

    def command(self, peer: str, folder: Path, out: Path) -> list[object]:
        config, target = folder / "h5pack.yaml", out / "out.h5"
        if peer != "sheaf":
            script = [ENV_BIN / "python", HERE / "pack_h5py.py"]
            return [*script, config, target, self.partitions, self.workers, int(self.sync)]
        flags = ["-p", self.partitions, "-w", self.workers, *(["--create-virtual"] if self.partitions > 1 else [])]
        flags += [] if self.sync else ["--no-sync"]
        return [SHEAF, "h5pack", "pack", "-c", config, "-d", "bench", "-o", target, "-u", *flags]


PACKINGS = {
    "h5pack": Packing(1, 0),
    "h5pack-w1": Packing(1, 1),
    "h5pack-p2-w1": Packing(2, 1),
    "h5pack-p2-w2": Packing(2, 2),
    "h5pack-sync": Packing(1, 0, sync=True),
    "h5pack-10x": Packing(1, 0, repeats=10),
}
