"""What the agent holds stays bounded, whatever comes and goes."""

import contextlib
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from agents import STORE, agent
from footprint import (allocated_with_jobs, build_huge, build_with_huge_dwarf, churn, inside,
                       kernel_bytes, open_files, own_cgroup)
from harness import TIMEOUT, assert_one_line, program, run, sonde, started
from profiles import folded, samples_in

LOW_CAP = "96M"
LOW_CAP_BYTES = 96 << 20

# Each name makes an owner and a stack of its own. It prints its calls once its input is closed.
RENAMER = """
import ctypes, os, select, time
prctl, calls = ctypes.CDLL(None).prctl, 0
input()
while not select.select([0], [], [], 0.02)[0]:
    for calls in range(calls + 1, calls + 501):
        prctl(15, b"%d" % calls)
        os.getppid()
print(calls)
"""


def metric(series):
    return float(Path("metrics").read_text().split(f"\nsonde_{series} ")[1].split()[0])


@pytest.fixture
def cgroup():
    with own_cgroup() as directory:
        yield directory


def test_files_are_let_go_and_have_their_names_when_they_return(cgroup):
    returning = Path("returning").absolute()
    run("cp", program("descend"), returning)
    with agent("--cgroup", cgroup, "-F", 499) as running:
        def holds(name):
            return any(name in path for path in open_files(running.pid))

        before = len(open_files(running.pid))
        churn(cgroup, 20, 5)
        run(*inside(cgroup, returning, "chain", 30, 0))
        running.wait_until(lambda: holds("returning"))
        running.wait_until(lambda: not holds("returning") and not holds("passing-"))
        running.wait_until(lambda: len(open_files(running.pid)) <= before + 2)
        run(*inside(cgroup, returning, "deep", 3, 100))
    assert samples_in(folded("--store", STORE), "main", "deep", "deep", "deep", "leaf") > 20


def test_a_huge_binary_and_jit_map_degrade_only_their_own_stacks(cgroup):
    build_huge("huge", 14)
    script = ('./huge deep 3 200; "$0" chain 30 200; '
              '{ yes "1000 10 old" | head -c 13500000; echo 10000000 1000 newest; } '
              '> /tmp/perf-$$.map; echo $$; exec "$1"')
    peak, pid = 0, None
    try:
        with agent("--cgroup", cgroup, "-F", 199, "--max-memory", LOW_CAP) as running, \
                started(*inside(cgroup, "sh", "-c", script, program("descend"),
                                program("jit_spin")), stdout=subprocess.PIPE) as work:
            pid, in_kernel = work.pid, kernel_bytes(running.pid)

            def is_done():
                nonlocal peak
                peak = max(peak, allocated_with_jobs(running.pid))
                return work.poll() is not None and "perf-" in running.messages
            running.wait_until(is_done)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(f"/tmp/perf-{pid}.map")

    assert peak + in_kernel <= LOW_CAP_BYTES
    assert running.messages.count("huge is too large for --max-memory") == 1, running.messages
    assert running.messages.count("is too large for --max-memory, so only its end") == 1
    stacks = folded("--store", STORE)
    huge = {stack: count for stack, count in stacks.items() if stack[0] == "huge"}
    assert samples_in(huge, "__libc_start_call_main") + samples_in(huge, "__libc_start_main") > 20
    assert not samples_in(huge, "leaf")
    assert samples_in(stacks, "main", "chain", "chain1") > 20
    assert samples_in(stacks, "newest") > 20


@pytest.mark.parametrize("part", ["info", "lines"])
def test_huge_dwarf_costs_only_its_own_lines(cgroup, part):
    build_with_huge_dwarf("huge", part)
    peak = 0
    with agent("--cgroup", cgroup, "-F", 199, "--max-memory", LOW_CAP) as running, \
            started(*inside(cgroup, "sh", "-c", './huge deep 3 200; "$0" 400', program("inlining")),
                    stdout=subprocess.DEVNULL) as work:
        in_kernel = kernel_bytes(running.pid)

        def is_done():
            nonlocal peak
            peak = max(peak, allocated_with_jobs(running.pid))
            return work.poll() is not None
        running.wait_until(is_done)
    assert peak + in_kernel <= LOW_CAP_BYTES
    assert running.messages.count("huge is too large for --max-memory") == 1, running.messages
    stacks = folded("--store", STORE)
    assert samples_in(stacks, "main", "deep", "deep", "deep", "leaf") > 20
    assert any("shake" in frame for stack in stacks for frame in stack)


def test_a_window_that_fills_its_share_ends_early():
    with started(sys.executable, "-c", RENAMER, stdin=-1, stdout=-1) as work, \
            agent("-p", work.pid, "--collect", "syscalls", "--max-memory", LOW_CAP,
                  "--metrics", "metrics", interval="1h") as running:
        print(file=work.stdin, flush=True)
        running.wait_until(lambda: metric("windows_total") >= 2)
        calls = int(work.communicate()[0])
        assert running.process.wait(TIMEOUT) == 0
    assert running.messages.count("such windows end before --interval") == 1
    counted = samples_in(folded("--store", STORE, "--track", "syscalls"), "getppid")
    assert calls - metric('lost_total{reason="summary"}') <= counted <= calls


def test_running_out_of_descriptors_only_puts_off_a_reading():
    with started("sleep", 1000) as sleeper, agent(
            "-p", sleeper.pid, "--collect", "cpu,off-cpu,syscalls", "--metrics", "metrics",
            interval="50ms") as running:
        limits = resource.prlimit(running.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(running.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        running.wait_until(lambda: "readings of the kernel's sums" in running.messages)
        resource.prlimit(running.pid, resource.RLIMIT_NOFILE, limits)
        running.wait_until(lambda: metric('lost_total{reason="readings"}'))
        waits = metric('samples_total{track="off-cpu"}')
        running.wait_until(lambda: metric('samples_total{track="off-cpu"}') > waits)


def test_every_window_has_its_inlined_functions():
    sonde("agent", "--store", STORE, "--interval", "50ms", "-F", 499, program("inlining"), 400)
    stacks = folded("--store", STORE)
    working = [stack for stack in stacks if any("shapes::work" in frame for frame in stack)]
    inlined = sum(stacks[stack] for stack in working if any("shake" in frame for frame in stack))
    assert inlined > 0.8 * sum(stacks[stack] for stack in working) > 0


@pytest.mark.parametrize("size, cause", [("1M", "give at least"), ("much", "not a size")])
def test_an_unusable_cap_is_refused(size, cause):
    assert_one_line(sonde("agent", "--store", STORE, "--max-memory", size, "true", status=None),
                    "--max-memory", cause)
