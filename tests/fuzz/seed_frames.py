"""Usage: seed_frames.py FOLDER SEGMENT...   Writes each frame's payload, uncompressed, to FOLDER."""

import subprocess
import sys
from pathlib import Path

from harness import HEADER_BYTES, frames

for segment in map(Path, sys.argv[2:]):
    data = segment.read_bytes()
    for begin, end, _ in frames(data):
        seed = Path(sys.argv[1], f"{segment.name}.{begin}")
        stored = data[begin + HEADER_BYTES : end]
        seed.write_bytes(subprocess.check_output(["zstd", "-d"], input=stored))
