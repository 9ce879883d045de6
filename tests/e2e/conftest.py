import os

import pytest

from harness import APP, library_folder
from support import record


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, and finds the stand-in libcupti before any other."""
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.startswith(("GPUTAP_", "CUDA_", "NVTX_", "SLURM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TSAN_OPTIONS", "halt_on_error=1:atexit_sleep_ms=0")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library_folder()))


@pytest.fixture
def trace_of(tmp_path):
    """Records the stand-in app taking the given steps."""

    def trace_of(*steps, options=(), **keywords):
        return record(tmp_path / "trace.db", APP, *steps, options=["-f", *options], **keywords)

    return trace_of
