"""A Spec region as HAMi's library and monitor see it, with offsets of its own."""

import lzma
import mmap
import struct
from pathlib import Path

from support import ROOT

VARIABLE = "CUDA_DEVICE_MEMORY_SHARED_CACHE"
NAMES = "magic num uuids limit sm_limit procs proc_num switch recent priority time"
V0 = 0, 48, 56, 1592, 1720, 1848, 1197880, 1197884, 1197888, 1197892, None
V1 = 0, 56, 64, 1600, 1728, 1856, 2008896, 2008900, 2008904, 2008908, 2008912
WIDE = {"num", "limit", "sm_limit", "time"}


def sample(layout):
    """What HAMi-core's own code wrote; see tests/fixtures/README.md."""
    return lzma.decompress((ROOT / f"tests/fixtures/spec/{layout}.cache.xz").read_bytes())


class Region:
    def __init__(self, path, content=None):
        self.path = Path(path).resolve()
        if content is not None:
            self.path.write_bytes(content)
        with self.path.open("r+b") as file:
            self.bytes = mmap.mmap(file.fileno(), 0)
        self.is_v0 = len(self.bytes) == 1197897
        self.offsets = dict(zip(NAMES.split(), V0 if self.is_v0 else V1, strict=True))

    def number(self, offset, form="q"):
        return struct.unpack_from(form, self.bytes, offset)[0]

    def __getitem__(self, name):
        return self.number(self.offsets[name], "q" if name in WIDE else "i")

    def __setitem__(self, name, value):
        # pack_into would clear the field first, which another process could see.
        packed = struct.pack("q" if name in WIDE else "i", value)
        self.bytes[self.offsets[name] : self.offsets[name] + len(packed)] = packed

    def uuids(self):
        starts = (self.offsets["uuids"] + 96 * device for device in range(self["num"]))
        return [self.bytes[start : start + 40].decode() for start in starts]

    def slot_offset(self, index):
        return self.offsets["procs"] + index * (1168 if self.is_v0 else 1960)

    def slots(self, device=0):
        """Each running process's total memory and utilisation, by its pid."""
        memory, util, stride, status = (40, 776, 24, 1160) if self.is_v0 else (64, 1160, 48, 1928)
        return {
            self.number(at, "i"): (
                self.number(at + 8 + memory * device + 32),
                self.number(at + util + stride * device + 16),
            )
            for at in map(self.slot_offset, range(self["proc_num"]))
            if self.number(at + status, "i") == 1
        }

    def unused_slots_are_zero(self):
        return not any(self.bytes[self.slot_offset(self["proc_num"]) : self.offsets["proc_num"]])
