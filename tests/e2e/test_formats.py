"""The formats of other tools, each given to its real reader."""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import readers
from harness import assert_one_line, run, sonde, started, wait_until
from profiles import folded, rows
from recordings import (BLOCKED, BYTES, CHAIN_BROKE, EVENTS, NANOSECONDS, RUNNING, SECOND, START,
                        Frame, Module, Recording, kernel, label)

MS = SECOND // 1000
WORK = """
import threading, time, zlib
def pack():
    zlib.compress(bytes(range(256)) * 40000)
    time.sleep(0.02)
thread = threading.Thread(target=pack)
thread.start()
sum(range(2000000))
thread.join()
"""


@pytest.fixture(scope="module")
def wall_timeline(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "wall.data"
    sonde("record", "--wall", "--timeline", "-o", path, sys.executable, "-c", WORK)
    return path


def report(name, *arguments):
    return sonde("report", "--format", name, *arguments).stdout


def recursive_recording():
    """Functions that call themselves and each other, and are both roots and callees."""
    chance, recording = random.Random(6), Recording()
    for _ in range(200):
        stack = [Frame(name, file=f"{chance.choice('xy')}.c", line=chance.randint(1, 3))
                 for name in chance.choices("abcdef", k=chance.randint(1, 8))]
        recording.add(stack, count=chance.randint(1, 9), end=chance.choice([0, 0, CHAIN_BROKE]))
    return recording


def test_callgrind_totals_are_the_reports_despite_recursion():
    recursive_recording().write()
    report("callgrind", "-o", "out")
    own, inclusive = ({name.split(":")[1]: values for name, values in
                       readers.callgrind_annotate("out", each).items()} for each in (False, True))
    stacks, table = folded(), rows("-g", "none")
    assert len(table) == 6
    for row in table:
        total = sum(count for stack, count in stacks.items() if row.symbol in stack)
        assert own[row.symbol] == (row.samples, row.samples * MS)
        assert inclusive[row.symbol] == (total, total * MS)
        assert 100 * total / stacks.total() == pytest.approx(row.children, abs=0.006)
    assert inclusive["app (thread)"][0] == stacks.total()


def test_callgrind_has_lines_and_keeps_namesakes_apart():
    Path("a.c").write_text("call();\nspin();\n")
    main = Frame("main", file="a.c", line=1)
    recording = Recording().add([Frame("main", file="a.c", line=2)], count=7)
    recording.add([main, "f"], count=3).add([main, Frame("f", Module("/lib/other.so"))], count=2)
    recording.add([main._replace(inlined=(("f", "a.h", 9),))], count=5).lose(4).write()
    report("callgrind", "-o", "out")
    own = {re.sub(r"#\d+", "#", name): values[0]
           for name, values in readers.callgrind_annotate("out").items() if values[0]}
    assert own == {"a.c:main": 7, "???:f": 3, "???:f #": 2, "a.h:f (inlined)": 5}
    text = run("callgrind_annotate", "--show-percs=no", "--show=Samples", "out").stdout
    assert re.search(r"^ *7 +spin\(\);", text, re.M)
    assert re.search(r"call\(\);\n *5 +=> a.h:f \(inlined\)", text)
    assert "Total Lost Samples: 4" in text


def test_callgrind_of_a_real_program(wall_timeline):
    report("callgrind", "-o", "out", wall_timeline)
    inclusive = readers.callgrind_annotate("out", inclusive=True)
    stacks = folded(wall_timeline)
    blocked = sum(value for stack, value in stacks.items() if stack[-1] == "[blocked]")
    assert inclusive["???:[blocked]"][0] / 1000 == pytest.approx(blocked, abs=len(stacks))


def two_slices():
    recording = Recording().add(["main", "parse"], count=750).add(["main", kernel("read")], 250)
    recording.end_slice().add(["main", "(anonymous namespace)::f"], count=500)
    return recording.add(["main", "libz.so+0x40"], count=500, end=CHAIN_BROKE)


TWO_SLICES = {("main", "parse"): 750, ("main", "read"): 250,
              ("main", "[anonymous namespace]::f"): 500,
              ("[incomplete]", "main", "libz.so+0x40"): 500}


def test_script_gives_counters_adders_and_speedscope_the_same_weights():
    two_slices().write()
    result = sonde("script", "--header", "-o", "out")
    text = Path("out").read_text()
    assert text.startswith("# ========\n")
    assert "those of the slices" in result.stderr and "those of the slices" in text
    samples = readers.parse_script(text)
    assert Counter(sample.stack for sample in samples) == TWO_SLICES
    assert {sample.period for sample in samples} == {MS}
    assert [sample.time for sample in samples] == [(100_000 + n) / 1000 for n in range(2000)]
    assert readers.speedscope("out") == {"app tid: 100": pytest.approx(
        {stack: count / 1000 for stack, count in TWO_SLICES.items()}, abs=0.001)}


def test_folded_stacks_in_speedscope_and_flamegraph():
    two_slices().write()
    report("folded", "-o", "out")
    assert readers.speedscope("out") == {"input": folded()}
    svg = readers.flamegraph("out")
    assert "parse (750 samples, 37.50%)" in svg and "all (2,000 samples, 100%)" in svg


@pytest.mark.parametrize("unit", [NANOSECONDS, BYTES, EVENTS])
def test_script_has_a_sample_for_each_step_of_unequal_weights(unit):
    recording = Recording("wall-clock" if unit == NANOSECONDS else "things", unit=unit)
    recording.add(["main", "rare"], count=1, weight=900 * MS)
    for _ in range(2000):
        recording.add(["main", "often"], count=3, weight=MS // 20)
    recording.write()
    result = sonde("script")
    samples = readers.parse_script(result.stdout)
    assert "one for every 100000 " in result.stderr
    assert Counter((sample.stack[-1], sample.period) for sample in samples) == {
        ("rare", 100_000): 9000, ("often", 100_000): 1000}


def test_script_stays_small_whatever_the_count():
    Recording().add(["main"], count=10**12).write()
    samples = readers.parse_script(sonde("script").stdout)
    assert (len(samples), sum(sample.period for sample in samples)) == (10_000, 10**12 * MS)


def test_script_keeps_the_times_of_a_timeline():
    recording = Recording(timeline=True).add(["b"], time=START + 2500, comm="pool 1", tid=7, cpu=3)
    frame = Frame("a", file="/src/a.c", line=4, start=0x100, address=0x12f)
    recording.add(["main", frame], time=START + 1).write()
    result = sonde("script", "--ns", "-F", "comm,pid,tid,cpu,time", "-F", "-pid")
    assert result.stdout == ("             app   100 [000]   100.000000001: \n"
                             "          pool_1     7 [003]   100.000002500: \n")
    assert "slices" not in result.stderr
    assert sonde("script", "--tid", "100", "--reltime", "--max-stack", "1", "-F", "+srcline"
                 ).stdout == ("app   100     0.000000:    1000000 cpu-clock: \n"
                              "\t             12f a+0x2f (/usr/bin/app)\n  a.c:4\n\n")


def test_script_is_laid_out_as_perf_script():
    run("perf", "record", "-q", "-N", "-B", "-g", "-e", "cpu-clock", "-c", MS, "--sample-cpu",
        "-o", "perf.data", sys.executable, "-c", "sum(range(500000))")
    theirs = run("perf", "script", "--ns", "-F", "comm,pid,tid,cpu,time,ip,sym,symoff,dso",
                 "--no-inline", "--max-stack", "1").stdout
    comm, pid, tid, cpu, time, address, name, offset, module = re.match(
        r"(\S+) +(\d+)/(\d+) +\[(\d+)\] +([\d.]+): \n\s+(\w+) (\S+?)(?:\+0x(\w+))? \((\S+)\)",
        theirs).groups()
    address = int(address, 16)
    frame = Frame(name, Module(module), address=address,
                  start=address - int(offset, 16) if offset else address + 1)
    Recording(timeline=True).add([frame], comm=comm, pid=int(pid), tid=int(tid), cpu=int(cpu),
                                 time=int(time.replace(".", ""))).write()
    for flags in (["-F", "+pid,+cpu"], ["--ns", "-F", "-cpu"], ["-G", "-F", "comm,tid,time,event"]):
        ours = sonde("script", "--no-inline", "--max-stack", "1", *flags).stdout
        assert run("perf", "script", "--no-inline", "--max-stack", "1", *flags
                   ).stdout[:len(ours)] == ours


@pytest.mark.parametrize("flags, phrase", [(["-F", "brstack"], "no field 'brstack'"),
                                           (["-F", "sym"], "add ip"), (["-F", ""], "no field"),
                                           (["-s", "x.py"], "runs no scripts"),
                                           (["-o", "sonde.data"], "overwrite")])
def test_script_refusals(flags, phrase):
    Recording().write()
    assert_one_line(sonde("script", *flags, status=2), phrase)


def test_profiles_that_are_empty_or_have_no_stacks():
    Recording(timeline=True).write()
    assert sonde("script").stdout == ""
    assert json.loads(report("trace"))["traceEvents"] == []
    assert "summary: 0 0" in report("callgrind")
    Recording(unit=NANOSECONDS).write()
    assert "one for every" not in sonde("script").stderr
    Recording(stacks=False).add([Frame("f", start=16, address=17)]).write()
    assert sonde("script").stdout == ("             app   100   100.000000:    1000000 cpu-clock: "
                                      "               11 f+0x1 (/usr/bin/app)\n")


def test_imported_profiles():
    Path("in.folded").write_text("a;b 3\na;c 2\n")
    report("callgrind", "-o", "out", "in.folded")
    assert readers.callgrind_annotate("out", inclusive=True)["???:[unnamed] (thread)"][0] == 5
    samples = readers.parse_script(sonde("script", "in.folded").stdout)
    assert Counter(sample.stack for sample in samples) == {("a", "b"): 3, ("a", "c"): 2}
    Recording().add(["main"]).write()
    report("pprof", "-o", "in.pb.gz")
    assert " main (/usr/bin/app)\n" in sonde("script", "in.pb.gz").stdout


def test_trace_joins_samples_into_spans():
    recording = Recording("wall-clock", unit=NANOSECONDS, states=(RUNNING, BLOCKED), timeline=True)
    for at, leaf in [(0, "a"), (1, "a"), (2, "b"), (9, "a"), (20, "b")]:
        recording.add(["main", leaf], time=START + at * MS)
    recording.add(["main", "b", label("[blocked]")], weight=5 * MS, time=START + 3 * MS,
                  state=BLOCKED)
    recording.add(["work"], time=START, tid=101, comm="helper", end=CHAIN_BROKE).lose(3).write()
    text = report("trace")
    assert readers.devtools(text) == {
        100: ("app", [[["main"], 10000], [["main", "a"], 2000], [["main", "b"], 6000],
                      [["main", "b", "[blocked]"], 5000], [["main", "a"], 2000],
                      [["main"], 1000], [["main", "b"], 1000]]),
        101: ("helper", [[["[incomplete]"], 1000], [["[incomplete]", "work"], 1000]])}
    assert '"name":"lost 3 samples"' in text


def test_trace_of_a_real_program(wall_timeline):
    text = report("trace", wall_timeline)
    spans, threads = readers.parse_trace(text), readers.devtools(text)
    assert len(spans) == 2
    for tid, ours in spans.items():
        name, theirs = threads[tid]
        assert name.startswith("python")
        assert Counter(tuple(stack) for stack, _ in theirs) == Counter(span.stack for span in ours)
    blocked = sum(span.end - span.start for each in spans.values() for span in each
                  if span.stack[-1] == "[blocked]")
    stacks = folded(wall_timeline)
    measured = sum(value for stack, value in stacks.items() if stack[-1] == "[blocked]")
    assert 0 < blocked / 1000 <= measured + len(stacks)


def test_trace_needs_a_timeline():
    two_slices().write()
    Path("out").write_text("kept")
    assert_one_line(sonde("report", "--format", "trace", "-o", "out", status=1), "--timeline")
    assert Path("out").read_text() == "kept"


def test_trace_of_system_calls():
    sonde("strace", "-f", "-y", "--save", "calls", "/bin/sh", "-c",
          "trap : USR1; kill -USR1 $$; /bin/cat /no/such/file; exit 3", status=3)
    text = report("trace", "calls")
    spans, threads = readers.parse_trace(text), readers.devtools(text)
    replayed = [json.loads(line) for line in
                sonde("strace", "--replay", "calls", "--json", "-o", "/dev/stdout"
                      ).stdout.splitlines()]
    assert sorted(threads[tid][0] for tid in spans) == ["cat", "sh"]
    for tid in spans:
        calls = [event["name"] for event in replayed
                 if event["type"] == "syscall" and event["tid"] == tid]
        assert [span.stack for span in spans[tid]] == [(name,) for name in calls]
        assert Counter(stack[-1] for stack, _ in threads[tid][1]) >= Counter(calls)
    failed, = [span.args for each in spans.values() for span in each
               if span.stack == ("openat",) and "/no/such/file" in span.args["arguments"]]
    assert re.fullmatch(r'AT_FDCWD<.*>, "/no/such/file", O_RDONLY', failed["arguments"])
    assert failed["result"] == "-1 ENOENT (No such file or directory)"
    marks = {event["name"] for event in json.loads(text)["traceEvents"] if event["ph"] == "i"}
    assert marks == {"SIGUSR1", "SIGCHLD", "exited with 1", "exited with 3"}
    assert_one_line(sonde("report", "--format", "trace", "--focus", "x", "calls", status=2),
                    "syscall trace")


def test_trace_shows_a_call_that_never_ended():
    with started(sys.executable, "-c", "import time; time.sleep(600)") as sleeper:
        wait_until(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
        sonde("strace", "--save", "calls", "--duration", "100ms", "-p", sleeper.pid)
    span, = readers.parse_trace(report("trace", "calls"))[sleeper.pid]
    assert (span.stack, span.args["result"]) == (("clock_nanosleep",), "? <unfinished>")
    assert span.end > span.start
