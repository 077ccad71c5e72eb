"""Every view and format, on seeded recordings that are valid and odd."""

import gzip
import json
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

import recordings
from harness import SONDE, assert_one_line, sonde
from recordings import Frame, Module, Recording

LARGEST = 2**64 - 1
NAMES = ["main", "f", "", " ", ";", "a b 1", "<script>", "\x1b[2J", "x\ny", b"\xe2\x82", "(",
         "[blocked]", "n" * 3000, "%s%n", "f_[k]"]
VIEWS = [
    "report --stdio --header", "report --children -g callee -n --sort comm,tid,cpu,srcline",
    "report --no-children -g flat --time 10%-90% --percentage relative", "report --json",
    "report --format folded", "report --format svg", "report --format html",
    "report --format pprof", "report --format callgrind", "report --format trace",
    "script --header --reltime -F +srcline --max-stack 2", "annotate -i odd.data",
    "annotate --json -i odd.data", "diff --fail-above 5% other.data",
    "diff --json --per-second --children other.data", "diff --format svg other.data",
]


def odd_frame(rng):
    module = Module(rng.choice(["/usr/bin/app", "", "/", "[x]"]), rng.randrange(6))
    inlined = tuple((rng.choice(NAMES), rng.choice([None, "", "a.h"]), rng.choice([0, 2**32 - 1]))
                    for _ in range(rng.choice([0, 0, 2])))
    return Frame(rng.choice([*NAMES, None]), module, rng.choice([None, "", "a.c"]),
                 rng.choice([0, 1, 2**32 - 1]), inlined, rng.choice([None, None, 0, LARGEST]))


def odd_recording(rng, event, unit, states):
    recording = Recording(event, rng.choice([0, 1, 1000, LARGEST]), unit, states,
                          rng.random() < 0.9, rng.random() < 0.5)
    frames = [odd_frame(rng) for _ in range(6)]
    amounts = rng.choice([[0], [0, 1, 7], [0, 1, 10**18], [1, 2**60 - 1]])
    for _ in range(rng.choice([0, 1, 3, 3, 8])):
        recording.add(rng.choices(frames, k=rng.choice([1, 2, 5])), rng.choice(amounts),
                      rng.choice(amounts), rng.choice(NAMES), rng.choice([0, 7, 2**32 - 1]),
                      cpu=rng.choice([0, 2**32 - 1]), end=rng.randrange(2),
                      time=rng.choice([None, None, 0, 5, LARGEST]), state=rng.choice(states))
        if rng.random() < 0.4:
            recording.end_slice(rng.choice([0, 1, recordings.SECOND, 2**59, -1000]))
    for add, arity in (recording.lose, 1), (recording.cpu_time, 1), (recording.cost, 3):
        if rng.random() < 0.3:
            add(*rng.choices([0, 1, LARGEST], k=arity))
    return recording


def check_output(view, output):
    if "json" in view:
        for line in output.splitlines():
            json.loads(line, parse_constant=int)
    elif "trace" in view:
        json.loads(output, parse_constant=int)
    elif "svg" in view:
        ElementTree.fromstring(output)
    elif "pprof" in view:
        gzip.decompress(output)
    if "pprof" not in view:
        assert "\x1b" not in output.decode()
    if "html" not in view and "pprof" not in view:
        assert not re.search(rb"\b(nan|inf)\b", output)


def check_view(binary, view):
    arguments = view.split() + ([] if "odd.data" in view else ["odd.data"])
    result = subprocess.run([binary, *arguments], capture_output=True, timeout=60)
    assert result.returncode in (0, 1, 3), result.stderr
    assert all(line.startswith(b"sonde") for line in result.stderr.splitlines()), result.stderr
    if result.returncode == 1:
        assert result.stderr
    else:
        check_output(view, result.stdout)
    return result


def write_pair(seed):
    rng = random.Random(seed)
    kind = (rng.choice(["cpu-clock", "cycles", "page-faults", ""]), rng.randrange(4),
            rng.choice([(0,), (0, 1, 2), (2,)]))
    odd_recording(rng, *kind).write("odd.data", cut=rng.random() < 0.2)
    odd_recording(rng, *kind).write("other.data")


@pytest.mark.parametrize("seed", range(6))
def test_every_view_is_valid_or_refused(seed):
    write_pair(seed)
    assert any([check_view(SONDE, view).returncode == 0 for view in VIEWS])


def folded(*arguments):
    return sonde("report", "--format", "Folded", *arguments).stdout


@pytest.fixture
def two_slices():
    return Recording().add(["f[d]"], 1).end_slice().add(["g12"], 2).write()


def test_sums_do_not_wrap():
    for count, weight in (LARGEST, 1), (1, 2**63 - 1):
        Recording().add(["f"], count, weight).add(["g"], 10).write()
        assert_one_line(sonde("report", status=1), "more than sonde can count")
    Recording().add(["f"]).lose(LARGEST).lose(1).write()
    assert f"Total Lost Samples: {LARGEST}" in sonde("report").stdout


def test_spaces_do_not_widen_a_range(two_slices):
    for typed in "100, 100.5", "100 ,100.5", " 100 , 100.5 ", ", 100.5":
        assert folded("--time", typed) == "app;f[d] 1\n"
    assert folded("--time", "101.5") == "app;g12 2\n"
    for typed in "100 100.5", "100, 100.5 102,103":
        assert_one_line(sonde("report", "--time", typed, status=2), "START,END")


def test_patterns_that_would_hang_or_mislead_are_refused(two_slices):
    for pattern, phrase in [("((a{255}){255}){255}", "repetitions"), ("a{1,32767}", "repetitions"),
                            ("a" + "+" * 30, "repetitions"), (r"(a*)*\1", "refers back"),
                            (r"g\d+", "[0-9]"), ("(" * 101, "nest"), ("[[:", "extended")]:
        result = sonde("report", "--ignore", pattern, status=2)
        assert_one_line(result, phrase)
    for pattern in r"^\w[[:digit:]\d]{2}$", "(x|g)+[]{9999}1]{1,100}", "x|" * 2000 + "g":
        assert folded("--focus", pattern) == "app;g12 2\n"
    assert folded("--focus", r"f\[d") == "app;f[d] 1\n"


def test_an_ending_picks_its_format_in_any_case(two_slices):
    sonde("report", "-o", "FLAME.SVG")
    assert ElementTree.parse("FLAME.SVG").getroot().tag.endswith("svg")


@pytest.mark.parametrize("command", [["report"], ["script"], ["diff", "other.data"]])
def test_output_does_not_replace_standard_input(two_slices, command):
    with open(two_slices, "rb") as recording:
        result = sonde(*command, "-", "-o", two_slices, stdin=recording, status=2)
        assert_one_line(result, "overwrite")
        assert recording.read(8) == b"SONDEREC"
