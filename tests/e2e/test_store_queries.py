"""Reports and comparisons of ranges, on stores whose windows are made up."""

import json
import os
import re
import shutil
import tempfile
from datetime import datetime, timezone
from pathlib import Path

import pytest

from chromium import complaints, open_page
from harness import BUILD, assert_one_line, run, sonde, sonde_unprivileged
from profiles import parse_folded
from recordings import BLOCKED, NANOSECONDS, SECOND, Recording, label

CPU, OFF_CPU = range(2)
LOST_WINDOWS = 23
NIGHT = int(datetime(2024, 12, 24, 2, tzinfo=timezone.utc).timestamp())  # 03:00 in the zone below
CONTAINER, OTHER_CONTAINER = "ab12" + "0" * 60, "ab34" + "0" * 60
NGINX = ("nginx", "/system.slice/nginx.service")
REDIS = ("redis", f"/system.slice/docker-{CONTAINER}.scope")
JOB = ("job", f"/system.slice2/docker-{OTHER_CONTAINER}.scope")


@pytest.fixture(autouse=True)
def central_europe(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")


def write_store(path, windows):
    """Each window is (start, end, track, recording), in seconds after NIGHT."""
    lines, files = [], {}
    for start, end, track, recording in windows:
        if recording not in files:
            files[recording] = recording.write(f"{path}-{len(files)}.data", cut=True)
        lines.append(f"{(NIGHT + start) * SECOND} {(NIGHT + end) * SECOND} {track} "
                     f"{files[recording]}\n")
    run(BUILD / "tests/helpers/write_store", path, input="".join(lines))
    return path


def minute(parsing):
    return (Recording(frequency=19)
            .add(["main", "parse"], parsing, comm="worker", owner=NGINX)
            .add(["main", "lookup"], 200, comm="io", pid=200, owner=REDIS)
            .add(["main", "crunch"], 100, comm="job", pid=300, owner=JOB))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Calm from 03:00 to 03:04, and busy from 03:10 to 03:12. Waits from 03:20 to 03:21."""
    calm, busy = minute(300), minute(900)
    waits = Recording("off-cpu", 0, NANOSECONDS, [BLOCKED]).add(
        ["main", "wait", label("[blocked]")], 1, 5 * SECOND, state=BLOCKED, owner=NGINX)
    return write_store(tmp_path_factory.mktemp("queries") / "store",
                       [(60 * at, 60 * at + 60, CPU, calm if at < 10 else busy)
                        for at in [0, 1, 2, 3, 10, 11]] + [(1200, 1260, OFF_CPU, waits)])


def report(store, *arguments, **options):
    return sonde("report", "--store", store, *arguments, **options)


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def leaves(store, *arguments):
    stacks = parse_folded(report(store, "--format", "folded", *arguments).stdout)
    return {stack[-1]: count for stack, count in stacks.items()}


def between(since, until):
    return "--since", f"2024-12-24 {since}", "--until", until


def test_a_range_takes_its_own_windows(store):
    assert leaves(store) == {"parse": 3000, "lookup": 1200, "crunch": 600}
    assert leaves(store, *between("03:01", "03:03"))["parse"] == 600
    assert leaves(store, "--since", "2024-12-24T02:11:00Z")["parse"] == 900
    assert leaves(store, "--until", f"@{NIGHT + 60}")["parse"] == 300
    assert leaves(store, "--time", f"{NIGHT + 610},{NIGHT + 620}")["parse"] == 900
    assert leaves(store, "--track", "Off-CPU") == {"[blocked]": 5_000_000}


def test_header_gives_the_real_range_and_its_gaps(store):
    arguments = between("03:02:20", "03:15")
    text = report(store, *arguments).stdout
    assert "Range: 2024-12-24 03:02:00 to 03:12:00 +0100, covered for 4m 00s by 4 windows" in text
    assert "starts 20.0 s earlier than asked: windows are read whole" in text
    assert "ends 3m 00s earlier than asked" in text
    assert "Gap: 2024-12-24 03:04:00 to 03:10:00 +0100" in text
    assert "Nothing is stored for 6m 00s" in report(store, *arguments, "--format", "svg").stderr
    header = objects(report(store, *arguments, "--json"))[0]
    assert header["covered_ns"] == 240 * SECOND
    assert header["gaps"] == [{"start_ns": (NIGHT + 240) * SECOND,
                               "end_ns": (NIGHT + 600) * SECOND}]


def test_an_empty_range_says_what_the_store_holds(store):
    holds = "it holds 2024-12-24 03:00:00 to 03:21:00 +0100"
    assert_one_line(report(store, "--since", "10m", status=1), holds)
    assert_one_line(report(store, *between("03:05", "+1m"), status=1), holds, "not running")
    assert_one_line(report(store, "--track", "syscalls", status=1), "--collect syscalls")
    assert_one_line(report(write_store("new", []), status=1), "no window yet")


def test_a_damaged_window_is_counted(store):
    shutil.copytree(store, "copy")
    first = min(path for path in Path("copy").iterdir() if path.read_bytes()[:8] == b"SONDEWIN")
    first.write_bytes(first.read_bytes()[:-8] + b"damaged!")
    header = objects(report("copy", "--json"))[0]
    assert (header["windows"], header["damaged_windows"]) == (5, 1)
    assert "Left out 1 damaged window" in header["warnings"]


@pytest.mark.parametrize("flag, value, kept", [
    ("--cgroup", "/system.slice", {"parse", "lookup"}),
    ("--cgroup", "/sys/fs/cgroup/system.slice/nginx.service/", {"parse"}),
    ("--cgroup", "system.slice2, /nowhere", {"crunch"}),
    ("--cgroup", "/", {"parse", "lookup", "crunch"}),
    ("--cgroup", "/system", set()),
    ("--unit", "nginx", {"parse"}),
    ("--unit", "system.slice", {"parse", "lookup"}),
    ("--container", "AB1", {"lookup"}),
    ("--process", "redis", {"lookup"}),
    ("--comms", "worker,job", {"parse", "crunch"}),
])
def test_filters(store, flag, value, kept):
    assert set(leaves(store, flag, value)) == kept


def test_owners_are_sort_keys(store):
    rows = objects(report(store, "--json", "--sort", "process,cgroup,unit,container"))[1:]
    assert [(row["process"], row["cgroup"], row["unit"], row["container"], row["self_samples"])
            for row in rows[:2]] == [(*NGINX, "nginx.service", None, 3000),
                                     (*REDIS, f"docker-{CONTAINER}.scope", CONTAINER, 1200)]
    assert re.search(r"25\.00% +ab1200000000\n", report(store, "--sort", "container").stdout)


def test_pprof_has_owners_and_the_range(store):
    report(store, "-o", "day.pb.gz")
    raw = run("go", "tool", "pprof", "-raw", "day.pb.gz").stdout
    for text in ["process:[nginx]", f"cgroup:[{NGINX[1]}]", "systemd_unit:[nginx.service]",
                 f"container:[{CONTAINER}]", "Time: 2024-12-24 02:00:00 +0000"]:
        assert text in raw


def test_other_views(store):
    assert "parse" in report(store, "--format", "callgrind").stdout
    script = sonde("script", "--store", store, *between("03:10", "03:12"), "-F", "time").stdout
    times = [float(time) for time in re.findall(r"[\d.]+", script)]
    assert len(times) == 2400 and NIGHT + 600 == min(times) < max(times) < NIGHT + 720
    annotation = sonde("annotate", "--store", store, "--process", "redis").stdout
    assert "lookup" in annotation and "parse" not in annotation


def test_page_shows_the_wall_clock(store):
    report(store, "-o", "page.html")
    page = open_page("page.html")
    assert page.find_element("id", "range").text == "2024-12-24 03:00:00 to 2024-12-24 03:12:00"
    assert page.execute_script("return profile.edges.map(edge => edge / 60e9)") == [
        0, 1, 2, 3, 4, 10, 11, 12]
    assert page.execute_script("const [a, b] = clockTicks(100e9); return [a, b]") == [
        [0, "12-24 03:00"], [120e9, "03:02"]]
    assert not complaints()


def test_summing_a_long_range_changes_no_total():
    recording = Recording()
    for number in range(300):
        recording.add(["main", f"f{number % 7}"], 1 + number % 2, tid=number, owner=NGINX)
    store = write_store("long", [(at, at + 1, CPU, recording) for at in range(450)])
    rows = objects(report(store, "--json", "--sort", "tid"))[1:]
    assert {row["tid"]: row["self_samples"] for row in rows} == {
        number: 450 * (1 + number % 2) for number in range(300)}
    report(store, "-o", "page.html")
    total, edges = open_page("page.html").execute_script(
        "return [profile.samples.value.reduce((a, b) => a + b), profile.edges]")
    assert total == 450 * 450 and 100 < len(edges) < 400 and edges[-1] == 450 * SECOND


def test_reading_needs_no_root(store):
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(store, f"{folder}/store")
        run("chmod", "-R", "a+rX", folder)
        assert "parse" in sonde_unprivileged("report", "--store", copy).stdout
        os.chmod(copy, 0o700)
        assert_one_line(sonde_unprivileged("report", "--store", copy, status=1), "denied")


def diff(store, before, after, *arguments, **options):
    return sonde("diff", "--store", store, "--before", f"2024-12-24 {before}",
                 "--after", f"2024-12-24 {after}", *arguments, **options)


def test_diff_is_per_second_covered(store):
    """The first range has four minutes of windows, and then six of a gap."""
    found = objects(diff(store, "03:00..03:10", "03:10..03:20", "--json"))
    assert [each["seconds"] for each in found if each["type"] == "side"] == [240, 120]
    rows = {each["name"]: each for each in found if each["type"] == "function"}
    assert rows["parse"]["after"] == pytest.approx(3 * rows["parse"]["before"])
    assert rows["lookup"]["after"] == pytest.approx(rows["lookup"]["before"])


def test_diff_judges_and_draws(store):
    ranges, limit = ("03:00..03:10", "03:10.."), ("--fail-above", "5%")
    assert "03:10:00 to 03:12:00 +0100" in diff(store, *ranges, *limit, status=3).stdout
    assert "passed" in diff(store, *ranges, *limit, "--process", "redis").stderr
    assert "parse" in diff(store, *ranges, "--format", "svg").stdout
    assert "both sides cover" in diff(store, "03:00:00..+10s", "03:00:40..+10s").stderr


@pytest.mark.parametrize("arguments, status, cause", [
    (["report", "--since", "03/04/2024"], 2, "ambiguous"),
    (["report", "--since", "yesterday", "03:10"], 2, "quote a time"),
    (["report", "--format", "trace"], 2, "sums for each window"),
    (["report", "--track", "heap"], 2, "cpu, off-cpu and syscalls"),
    (["report", "--container", "ab"], 1, "more of the id"),
    (["diff", "--before", "yesterday"], 2, "two ranges"),
    (["diff", "--before", "03:00", "--after", "today"], 2, "is a moment"),
    (["diff", "a.data", "b.data"], 2, "is for files"),
])
def test_refusals(store, arguments, status, cause):
    assert_one_line(sonde(*arguments, "--store", store, status=status), cause)


def test_a_recording_has_no_owners():
    Recording().add(["main"]).write()
    assert_one_line(sonde("report", "--unit", "nginx", status=1), "does not hold")
    assert_one_line(sonde("report", "--sort", "cgroup", status=1), "does not hold")


def test_output_does_not_replace_a_file_of_the_store(store):
    window = next(store.glob("*.window"))
    Path("link").symlink_to(window)
    for command in ["report"], ["script"], ["diff", "--before", "9h..1h", "--after", "1h..now"]:
        for path in window, "link":
            assert_one_line(sonde(*command, "--store", store, "-o", path, status=2), "in the store")


def test_windows_that_the_agent_could_not_write_are_shown():
    store = write_store("lossy", [(0, 60, CPU, minute(3)),
                                  (180, 240, CPU, minute(5).lose(2, LOST_WINDOWS))])
    assert "Lost 2 windows: the agent could not store them" in report(store).stdout
    for form in "folded", "svg":
        notes = report(store, "--format", form).stderr
        assert "2 windows" in notes and "Nothing is stored for 2m 00s" in notes
