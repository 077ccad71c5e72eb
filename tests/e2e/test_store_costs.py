"""What keeps a long range cheap must not change its answer."""

import json
import random

import pytest

from harness import SONDE, assert_one_line, run, sonde
from recordings import NATIVE, PROGRAM, Frame, Module, Recording
from test_store_queries import CPU, JOB, NGINX, report, write_store

LIBRARY = Module("/usr/lib/libwork.so", NATIVE, bytes(20))
KEEPS_STACKS = ["--focus", "."]


def tangled(seed):
    """Recursion, inlining, static functions of one name, unnamed code and shared roots."""
    choose = random.Random(seed)
    frames = [Frame(f"f{i % 5}" if i % 7 else None, LIBRARY if i % 3 else PROGRAM, "a.c", i + 1,
                    tuple((f"f{(i + level) % 2}", "a.h", 3) for level in range(i % 4)),
                    0x1000 * (i % 10 + 1) + i, 0x1000 * (i % 10 + 1)) for i in range(30)]
    recording, stack = Recording(frequency=19), []
    for _ in range(300):
        stack = stack[:choose.randint(0, 6)] + choose.choices(frames, k=choose.randint(1, 4))
        recording.add(stack, choose.randint(1, 99), comm=choose.choice("aaab"),
                      tid=choose.randint(100, 103), owner=choose.choice([NGINX, NGINX, JOB]))
    return recording


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("costs") / "store",
                       [(60 * at, 60 * at + 60, CPU, tangled(at)) for at in range(4)])


def rows(store, *arguments):
    lines = report(store, "--json", *arguments).stdout.splitlines()
    return [line for line in lines if json.loads(line)["type"] == "row"]


@pytest.mark.parametrize("flags", [
    "--children", "--no-children", "--children --no-inline", "--children --sort dso",
    "--children --sort comm", "--children --sort unit,symbol", "--children --comms b",
    "--no-children --sort process,dso --unit nginx"])
def test_a_table_summed_while_reading_equals_one_from_stacks(store, flags):
    summed = rows(store, *flags.split())
    assert summed and sorted(summed) == sorted(rows(store, *flags.split(), *KEEPS_STACKS))


def test_a_comparison_summed_while_reading_equals_one_from_stacks(store, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")

    def compare(*flags):
        text = sonde("diff", "--store", store, "--before", "2024-12-24 02:00..02:02",
                     "--after", "2024-12-24 02:02..02:04", *flags).stdout
        return sorted(line for line in text.splitlines() if "--focus" not in line)

    assert any("f1" in line for line in compare())
    assert compare() == compare(*KEEPS_STACKS)


def test_a_range_too_large_for_memory_is_refused(tmp_path):
    recording, choose = Recording(frequency=19), random.Random(1)
    frames = [recording.frame(Frame(f"f{i}", inlined=(("g", "a.h", 1),) * 200)) for i in range(9)]
    for _ in range(300):
        recording.add(choose.choices(frames, k=500))
    store = write_store(tmp_path / "store", [(0, 60, CPU, recording)])
    limited = ["prlimit", f"--data={64 << 20}", SONDE, "report", "--store", store]

    assert "f1" in run(*limited).stdout
    refused = run(*limited, "--format", "svg", status=1)
    assert_one_line(refused, "memory", "choose a shorter one")
