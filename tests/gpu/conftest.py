import pytest

from support import has_gpu


def pytest_collection_modifyitems(items):
    if not has_gpu():
        for item in items:
            if item.path.parent.name == "gpu":
                item.add_marker(pytest.mark.skip(reason="no NVIDIA GPU"))
