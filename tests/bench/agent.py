"""What sonde agent costs on a cgroup of the benchmark's own."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

from agents import agent
from footprint import (churn, each_descriptor, inside, kernel_bytes, open_files, own_cgroup,
                       resident_bytes)
from harness import program, started
from measure import table, target
from profiles import folded, samples_in
from stacks import PYTHON, bpf_statistics, cpu_ns

INTERVAL = 10
WINDOWS = 3
BINARIES, RUNS, PARTS = 500, 100, 5


def bpf_ns(pid):
    texts = each_descriptor(pid, "fdinfo", Path.read_text)
    return sum(int(found[1]) for text in texts
               if (found := re.search(r"run_time_ns:\s+(\d+)", text)))


def memory_mb(pid):
    return (resident_bytes(pid) + kernel_bytes(pid)) / 1e6


def cost_of(cgroup, tracks, windows):
    """A row, the share of two CPUs and the memory. The first window reads the binaries."""
    def counters():
        return time.monotonic(), bpf_ns(running.pid), cpu_ns(running.pid)

    store = f"cost-{tracks}"
    with agent("--cgroup", cgroup, "--collect", tracks, store=store,
               interval=f"{INTERVAL}s") as running:
        time.sleep(INTERVAL + 2)
        first, memory = counters(), []
        for _ in range(windows * INTERVAL):
            time.sleep(1)
            memory.append(memory_mb(running.pid))
        seconds, bpf, own = (after - before for before, after in zip(first, counters()))
        in_kernel = kernel_bytes(running.pid) / 1e6
    assert samples_in(folded("--store", store), "_start") > 19 * windows * INTERVAL / 4
    share = 100 * (bpf + own) / seconds / 2e9
    return ([tracks, f"{(first[1] + first[2]) / 1e6:.0f}", f"{bpf / seconds / 1e6:.2f}",
             f"{own / seconds / 1e6:.2f}", f"{share:.2f}", f"{in_kernel:.1f}",
             f"{max(memory):.1f}"], share, max(memory))


def agent_cost():
    with contextlib.ExitStack() as stack:
        stack.enter_context(bpf_statistics())
        cgroup = stack.enter_context(own_cgroup())
        for work in (["/usr/bin/python3", "-c", PYTHON, 1000],
                     [program("descend"), "chain", 30, 10 ** 6]):
            stack.enter_context(started(*inside(cgroup, *work), stdout=subprocess.DEVNULL))
        row, share, memory = cost_of(cgroup, "cpu", WINDOWS)
        all_tracks, _, _ = cost_of(cgroup, "cpu,off-cpu,syscalls", 1)

    table("The agent at 19 Hz on two busy processes",
          ["--collect", "Start and first window, CPU ms", "Then BPF, ms/s", "sonde and jobs, ms/s",
           "Share of two CPUs, %", "Maps and buffers, MB", "All memory, MB"], [row, all_tracks])
    print("The second row has no target: its cost follows the rate of switches and syscalls.\n")
    target("The agent's share of two CPUs, %", share, 0.2)
    target("The agent's memory with maps, MB", memory, 64)


def agent_churn():
    def settled():
        running.wait_until(lambda: not any("passing-" in name for name in open_files(running.pid)))
        return memory_mb(running.pid), len(os.listdir(f"/proc/{running.pid}/fd"))

    readings, peak = [], 0
    with own_cgroup() as cgroup, \
            started(*inside(cgroup, "sleep", 1000)), \
            agent("--cgroup", cgroup, store="churn", interval="2s") as running:
        before = cpu_ns(running.pid)
        for part in range(PARTS):
            for _ in range(BINARIES // PARTS):
                churn(cgroup, 1, RUNS)
                peak = max(peak, len(open_files(running.pid)))
            readings.append(settled() if part in (0, PARTS - 1) else
                            (memory_mb(running.pid), len(open_files(running.pid))))
        spent = cpu_ns(running.pid) - before
    table("The agent while short processes and their binaries come and go",
          ["Processes", "Binaries", "Memory with maps, MB", "Descriptors"],
          [[f"{part * BINARIES * RUNS // PARTS:,}", str(part * BINARIES // PARTS), f"{mb:.1f}",
            str(count)] for part, (mb, count) in enumerate(readings, 1)])
    print(f"The first and last rows are at rest. At most {peak} descriptors were open, and the "
          f"agent took {spent / BINARIES / RUNS / 1000:.0f} µs for each process.\n")
    target("Growth in memory after the first fifth, MB", readings[-1][0] - readings[0][0], 2)
    # A file of the store or of procfs may be open for a moment.
    target("Growth in descriptors", readings[-1][1] - readings[0][1], 2)


BENCHMARKS = [agent_cost, agent_churn]
