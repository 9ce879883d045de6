"""Builds SQLite exports of Nsight Systems, with the columns of its schema 3.20.3 that matter."""

import random
import sqlite3
from collections import defaultdict
from pathlib import Path

from support import Trace, gputap

KERNEL, MEMCPY, MEMSET, RUNTIME, GRAPH = (
    f"CUPTI_ACTIVITY_KIND_{kind}"
    for kind in ("KERNEL", "MEMCPY", "MEMSET", "RUNTIME", "GRAPH_TRACE")
)
PAGEABLE, PINNED, DEVICE = 0, 1, 2
TO_DEVICE, TO_HOST = 1, 2
NCCL = "ncclDevKernel_AllReduce"
US, MS = 1000, 1000000


def global_id(pid, thread=0):
    return 1 << 48 | pid << 24 | thread


class Export:
    def __init__(self, gpu_count=1):
        self.tables = defaultdict(list)
        self.strings = {}
        self.last_ids = defaultdict(int)
        self.add("META_DATA_EXPORT", name="EXPORT_SCHEMA_VERSION", value="3.20.3")
        for gpu in range(gpu_count):
            self.add(
                "TARGET_INFO_GPU",
                vmId=1 << 48,
                id=gpu,
                name="Test GPU",
                uuid=f"0-{gpu}",
                smCount=100,
                totalMemory=1000,
            )
        for number, label in {
            1: "Host-to-Device",
            2: "Device-to-Host",
            8: "Device-to-Device",
            11: "Unified Host-to-Device",
        }.items():
            self.add("ENUM_CUDA_MEMCPY_OPER", id=number, name=label, label=label)
        for number, label in {0: "Pageable", 1: "Pinned", 2: "Device", 7: "Unknown"}.items():
            self.add("ENUM_CUDA_MEM_KIND", id=number, name=label, label=label)

    def add(self, table, /, **row):
        self.tables[table].append(row)

    def string(self, text):
        return self.strings.setdefault(text, 3 * len(self.strings))

    def call(self, start, end, name="cudaLaunchKernel_v7000", pid=1, thread=1):
        """Returns what its work needs to be launched by it."""
        self.last_ids[pid] += 1
        self.add(
            RUNTIME, start=start, end=end, eventClass=int(not name.startswith("cuda")), globalTid=global_id(pid, thread),
            correlationId=self.last_ids[pid], nameId=self.string(name), returnValue=0,
        )  # fmt: skip
        return {"pid": pid, "correlationId": self.last_ids[pid]}

    def work(self, table, start, end, pid=1, device=0, stream=7, **columns):
        place = {"deviceId": device, "contextId": 1, "greenContextId": None, "streamId": stream}
        self.add(
            table,
            start=start,
            end=end,
            **{**place, "correlationId": None, "globalPid": global_id(pid), **columns},
        )

    def kernel(self, start, end, name="k", blocks=1000, **columns):
        names = {
            "demangledName": name,
            "shortName": name.split("<")[0],
            "mangledName": name.replace("<", "_").replace(">", ""),
        }
        self.work(
            KERNEL, start, end, **{column: self.string(text) for column, text in names.items()},
            registersPerThread=32, gridX=blocks, gridY=1, gridZ=1, blockX=128, blockY=1, blockZ=1,
            staticSharedMemory=2500, dynamicSharedMemory=0, **{"graphNodeId": None, **columns},
        )  # fmt: skip

    def copy(self, start, end, size, direction=TO_DEVICE, host=PINNED, **columns):
        kinds = (DEVICE, host) if direction == TO_HOST else (host, DEVICE)
        self.work(
            MEMCPY,
            start,
            end,
            bytes=size,
            copyKind=direction,
            srcKind=kinds[0],
            dstKind=kinds[1],
            srcDeviceId=None,
            dstDeviceId=None,
            **columns,
        )

    def range(self, start, end, label, pid=1, thread=1, **columns):
        row = {"eventType": 59, "text": label, "textId": None, "endGlobalTid": None, "domainId": 0}
        self.add(
            "NVTX_EVENTS",
            start=start,
            end=end,
            globalTid=global_id(pid, thread),
            **{**row, **columns},
        )

    def memory(self, time, address, size, is_free=False, pid=1, kind=DEVICE):
        self.add(
            "CUDA_GPU_MEMORY_USAGE_EVENTS", start=time, globalPid=global_id(pid), deviceId=0, contextId=1,
            address=address, bytes=size, memKind=kind, memoryOperationType=int(is_free),
        )  # fmt: skip

    def write(self, path="export.sqlite"):
        Path(path).unlink(missing_ok=True)
        database = sqlite3.connect(path)
        database.execute("create table StringIds (id integer primary key, value text)")
        database.executemany(
            "insert into StringIds values (?, ?)", [(i, text) for text, i in self.strings.items()]
        )
        for table, rows in self.tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            texts = {
                column for row in rows for column, value in row.items() if isinstance(value, str)
            }
            names = ", ".join(f'"{c}" {"text" if c in texts else "integer"}' for c in columns)
            database.execute(f"create table {table} ({names})")
            database.executemany(
                f"insert into {table} values ({', '.join('?' * len(columns))})",
                ([row.get(column) for column in columns] for row in rows),
            )
        database.commit()
        database.close()
        return Path(path).resolve()

    def trace(self, path="trace.db"):
        return Trace(
            Path(path).resolve(), gputap("import", self.write(f"{path}.sqlite"), "-f", "-o", path)
        )


def add_launch(export, chance, now, ends, pid, thread):
    """Returns when the call ends. `ends` has that of each stream's work so far."""
    kind = chance.choice(["kernel"] * 5 + ["copy", "memset", "graph", "sync"])
    name = {
        "kernel": chance.choice(["cudaLaunchKernel_v7000", "cuLaunchKernel"]),
        "copy": "cudaMemcpyAsync_v3020",
        "memset": "cudaMemsetAsync_v3020",
        "graph": "cudaGraphLaunch_v10000",
        "sync": chance.choice(["cudaStreamSynchronize_v3020", "cudaMalloc_v3020", "cuModuleLoad"]),
    }[kind]
    call_end = now + chance.randint(1, 60)
    launch = export.call(now, call_end, name, pid, thread)
    launch.update(device=chance.randrange(2) if pid == 2 else 0, stream=chance.choice([7, 7, 8]))
    for node in range({"graph": 2, "sync": 0}.get(kind, 1)):
        lane = pid, launch["device"], launch["stream"]
        start = max(ends[lane], now + chance.randint(-3, 90))  # The clocks differ a little.
        end = ends[lane] = start + chance.randint(1, 120)
        if kind == "copy":
            export.copy(
                start,
                end,
                chance.choice([4, 70000, 3000001]),
                chance.choice([TO_DEVICE, TO_HOST]),
                chance.randrange(2),
                **launch,
            )
        elif kind == "memset":
            export.work(MEMSET, start, end, value=0, bytes=1234567, memKind=DEVICE, **launch)
        else:
            in_graph = {"graphNodeId": 2 << 32 | node} if kind == "graph" else {}
            export.kernel(
                start, end, chance.choice(["add<int>", "add<float>", NCCL]), **launch, **in_graph
            )
    return call_end


def add_block(export, chance, now, ends, pid, thread, depth=0):
    for _ in range(chance.randint(1, 3)):
        now += chance.randint(1, 100)
        if depth == 3 or chance.random() < 0.5:
            now = add_launch(export, chance, now, ends, pid, thread)
            continue
        start, now = now, add_block(export, chance, now, ends, pid, thread, depth + 1)
        label = chance.choice(["outer", "inner", "a, b"])
        style = chance.choice(
            [
                {},
                {},
                {"domainId": 1},
                {"eventType": 60},
                {"text": None, "textId": export.string(label)},
            ]
        )
        export.range(start, now, label, pid, thread, **style)
    return now + chance.randint(1, 20)


def random_export(seed, block_count=5):
    """Two processes with two threads each, on two GPUs that one of them numbers the other way."""
    chance, export, ends = random.Random(seed), Export(gpu_count=2), defaultdict(int)
    for pid, ordinal, gpu in (1, 0, 0), (2, 0, 1), (2, 1, 0):
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=ordinal, pid=pid)
    for pid in 1, 2:
        export.range(0, None, "library", pid, eventType=75, domainId=1)
        for thread in 1, 2:
            now = 10
            for _ in range(block_count):
                now = add_block(export, chance, now, ends, pid, thread)
    export.range(5, 700, "handed over", eventType=60, endGlobalTid=global_id(1, 2))
    export.range(3, None, "mark", eventType=34)
    export.work(
        MEMCPY,
        2,
        9,
        bytes=4096,
        copyKind=11,
        srcKind=7,
        dstKind=7,
        stream=0,
        contextId=0,
        correlationId=0,
    )
    export.kernel(1, 3, "without_call")
    return export
