"""sonde's pprof files, as `go tool pprof` reads them."""

import re

import pytest

from harness import run, sonde
from profiles import folded, rows
from recordings import (BLOCKED, BYTES, CHAIN_BROKE, EVENTS, NANOSECONDS, PROGRAM, RUNNING, Frame,
                        Recording, jit, kernel, label)

MAIN = Frame("main", file="main.c", line=7)
PARSE = Frame("parse", file="parse.c", line=30, inlined=(("peek", "lex.h", 4),), address=0x1234)


def pprof(*flags):
    return run("go", "tool", "pprof", *flags, "out.pb.gz").stdout


def top(*flags):
    """Flat and cumulative values by name."""
    lines = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$",
                       pprof("-top", "-nodefraction=0", *flags), re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in lines}


def export(recording):
    sonde("report", recording.write(), "-o", "out.pb.gz")


@pytest.fixture
def exported():
    recording = Recording().add([MAIN, PARSE], count=4, tid=101).end_slice()
    recording.add([MAIN, PARSE], count=2, tid=101).add([MAIN, kernel("read")], count=3, cpu=1)
    export(recording.add([jit("hot")], comm=b"caf\xc3", end=CHAIN_BROKE).lose(5))


def test_pprof_shows_the_figures_of_the_report(exported):
    shown = top("-sample_index=samples")
    assert shown == {"peek (inline)": (6, 6), "parse": (0, 6), "read": (3, 3), "hot": (1, 1),
                     "main": (0, 9)}
    assert shown == {row.symbol.replace("(inlined)", "(inline)"):
                     (row.samples, round(row.children / 10)) for row in rows()}
    lines = top("-lines", "-unit=ms")
    assert lines["peek lex.h:4 (inline)"] == (6, 6)
    assert lines["parse parse.c:30"] == (0, 6)


def test_it_holds_mappings_labels_times_and_losses(exported):
    raw = pprof("-raw")
    assert f"1: 0x0/0xffffffffffffffff/0x0 /usr/bin/app {PROGRAM.build_id.hex()} " in raw
    assert re.search(r"0x1234 M=1 peek lex.h:4 .*\n +parse parse.c:30 ", raw)
    assert re.search(r" 6 +6000000: .*\n +thread:\[app\]\n.*pid:\[100 id\] tid:\[101 id\]", raw)
    assert "stack:[incomplete] thread:[caf\\xc3]" in raw
    for line in ("Period: 1000000", "Time: 2023-11-1", "Duration: 2s", "Comment: Lost 5 samples",
                 "Comment: Complete stacks: 90.0%", "samples/count cpu/nanoseconds[dflt]"):
        assert f"\n{line}" in f"\n{raw}"


def test_it_reads_back_as_it_was(exported):
    assert folded("out.pb.gz")[("app", "main", "parse", "peek_[i]")] == 6
    for flags in ([], ["--no-inline"], ["--sort", "srcline"], ["--tid", 101], ["--cpu", 1]):
        assert folded("out.pb.gz", *flags) == folded("sonde.data", *flags)
    assert "It says: Lost 5 samples" in sonde("report", "out.pb.gz").stdout


@pytest.mark.parametrize("options, sample_type", [
    (dict(event="page-faults", frequency=0, unit=EVENTS), "page_faults/count"),
    (dict(event="cycles"), "cycles/count"),
    (dict(event="inuse_space", frequency=0, unit=BYTES), "inuse_space/bytes"),
    (dict(unit=NANOSECONDS, states=(RUNNING, BLOCKED)), "wall/nanoseconds"),
    (dict(unit=NANOSECONDS, states=(BLOCKED,)), "off_cpu/nanoseconds"),
])
def test_each_unit_has_its_sample_type(options, sample_type):
    waits = "states" in options
    export(Recording(**options).add(["main", label("[blocked]")], count=2, weight=7000,
                                    state=BLOCKED if waits else RUNNING))
    raw = pprof("-raw")
    assert re.search(rf"samples/count {sample_type}\[dflt\]\n +2 +7000: ", raw)
    assert ("state:[blocked]" in raw) == waits
    assert folded("out.pb.gz") == folded("sonde.data")


def test_an_empty_profile_is_valid():
    export(Recording())
    assert "cpu/nanoseconds" in pprof("-raw")
    assert not folded("out.pb.gz")
