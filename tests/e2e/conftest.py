import os

import pytest

from harness import VM


def pytest_configure(config):
    # Whether the warning comes depends on the machine's speed. test_overhead.py turns it back on.
    os.environ["SONDE_MAX_OVERHEAD"] = "none"
    config.addinivalue_line("markers", "vm: part of the short run on each test kernel")
    config.addinivalue_line("markers", "vm_only: observes the whole machine, so it is collected "
                                       "only in the test VM; give it the mark vm too")
    config.addinivalue_line("markers", "either_kernel: needs the VM but no particular kernel, so "
                                       "the short run shares such tests out between the two")


def deselect(config, items, unwanted):
    config.hook.pytest_deselected(items=unwanted)
    items[:] = [item for item in items if item not in unwanted]


def pytest_collection_modifyitems(config, items):
    if not VM:
        deselect(config, items, [item for item in items if item.get_closest_marker("vm_only")])
    elif config.option.markexpr == "vm":
        shared = [item for item in items if item.get_closest_marker("either_kernel")]
        deselect(config, items, shared[VM == "6.1"::2])


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
