"""What the agent holds stays bounded, whatever comes and goes."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from agents import STORE, agent
from footprint import (allocated_with_jobs, build_huge, churn, inside, kernel_bytes, open_files,
                       own_cgroup)
from harness import assert_one_line, program, run, sonde, started
from profiles import folded, samples_in

LOW_CAP = "96M"
LOW_CAP_BYTES = 96 << 20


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
