"""sonde strace beside the floor, bpftrace and strace."""

import os
import random
import re
import statistics
import subprocess
import time
from pathlib import Path

from harness import BUILD, SONDE, program, run, started, wait_until
from measure import (ROUNDS, added_cost_table, added_costs, elapsed_ms, in_turn, map_bytes,
                     median_ratio, medians, ns_per_turn, prefixed, table, target)

FLOOR = BUILD / "tests/bench/floor"
COUNT_AND_TIME = """
tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @entered[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@entered[tid]/ {
    @calls[args->id] = count(); @ns[args->id] = sum(nsecs - @entered[tid]);
}
"""


def bpftrace(*command):
    """It needs tracefs, which is mounted for it alone."""
    return ["unshare", "--mount", "sh", "-c",
            'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; '
            'exec bpftrace -q -e "$0" -c "$1" 2>bpftrace.log',
            COUNT_AND_TIME, " ".join(map(str, command))]


TRACERS = {
    "untraced": prefixed(),
    "floor, counting": prefixed(FLOOR, "count"),
    "sonde strace -c": prefixed(SONDE, "strace", "-c", "-o", "out"),
    "bpftrace, counting": bpftrace,
    "strace -c": prefixed("strace", "-c", "-o", "out"),
    "floor, tracing": prefixed(FLOOR, "out"),
    "sonde strace": prefixed(SONDE, "strace", "-o", "out"),
    "sonde strace -tt -T": prefixed(SONDE, "strace", "-tt", "-T", "-o", "out"),
    "strace": prefixed("strace", "-o", "out"),
}


def syscalls():
    def measures(names):
        return {name: lambda name=name: ns_per_turn(
            TRACERS[name], "byte_loop", 10_000 if name.startswith("strace") else 200_000)
            for name in names}

    # The machine's speed drifts within seconds, so the close races get short rounds, and many.
    peers = [name for name in TRACERS if name.startswith(("strace", "bpftrace"))]
    untraced, close = added_costs(measures(name for name in TRACERS if name not in peers),
                                  7 * ROUNDS)
    _, far = added_costs(measures(["untraced", "sonde strace -c", "sonde strace", *peers]))
    added_cost_table("Each one-byte read or write", untraced, close | {
        name: far[name] for name in peers})
    print(f"strace adds {median_ratio(far, 'strace -c', 'sonde strace -c'):.0f} times as much "
          f"with `-c`, and {median_ratio(far, 'strace', 'sonde strace'):.0f} times without.\n")
    target("`-c` over the floor", median_ratio(close, "sonde strace -c", "floor, counting"), 1.3)
    target("`-c` over bpftrace", median_ratio(far, "sonde strace -c", "bpftrace, counting"), 1)
    target("The full trace over the floor",
           median_ratio(close, "sonde strace", "floor, tracing"), 1.3)


def filtered():
    def measure(*words):
        return lambda: ns_per_turn(prefixed(*words), "byte_loop", 200_000)

    only_openat = ["-f", "-e", "trace=openat", "-o", "out"]
    added_cost_table("Each read or write while only openat is traced", *added_costs({
        "untraced": measure(),
        "sonde strace": measure(SONDE, "strace", *only_openat),
        "strace --seccomp-bpf": measure("strace", "--seccomp-bpf", *only_openat),
    }, 3 * ROUNDS))


def formatting():
    """Replays on one core, which so also reads the file and writes the text."""
    run(SONDE, "strace", "--save", "loop", program("byte_loop"), 2_000_000)
    run(SONDE, "strace", "--save", "tar", "tar", "cf", "/dev/zero", *["/usr/include"] * 4)
    rates = {}
    for name in "loop", "tar":
        lines = run(SONDE, "strace", "--replay", name).stderr.count("\n")
        replay = ["taskset", "-c", 0, SONDE, "strace", "--replay", name, "-o", "/dev/null"]
        rates[name] = lines / medians({name: elapsed_ms(replay)})[name] / 1000
    table("Formatting on one core", ["Saved trace", "Million lines a second"],
          [[name, f"{rate:.2f}"] for name, rate in rates.items()])
    for name, rate in rates.items():
        target(f"Microseconds for a line of {name}", 1 / rate, 0.5)


def blocked():
    def measure():
        with started(SONDE, "strace", "-e", "read", "cat", stdin=subprocess.PIPE,
                     stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tracer:
            def until_blocked():
                while not os.read(tracer.stderr.fileno(), 65536).endswith(b"read(0, "):
                    pass

            until_blocked()
            time.sleep(random.uniform(0, 0.02))
            start = time.perf_counter()
            print(file=tracer.stdin, flush=True)
            until_blocked()
            elapsed = time.perf_counter() - start
            tracer.communicate()
        return elapsed * 1000

    print("\n### A call that blocks\n")
    target("Longest wait until it is shown, ms", max(in_turn({"": measure}, 3 * ROUNDS)[""]), 100)


def memory_mb(pid):
    """Peak resident memory plus every map. The ring is mapped twice, so it counts three times."""
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return (int(peak[1]) * 1024 + map_bytes(pid)) / 1e6


def volume():
    calls = 10_000_000
    script = f"{program('byte_loop')} {calls}; read -r line"
    with started(SONDE, "strace", "-f", "-o", "out", "sh", "-c", script, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as tracer:
        seconds = int(tracer.stdout.readline()) / 1e9
        time.sleep(1)
        megabytes = memory_mb(tracer.pid)
        tracer.communicate("\n")
    printed = int(run("grep", "-c", r'"\\0", 1) *= 1$', "out").stdout)
    print(f"\n### {calls:,} calls traced to a file\n\n"
          f"They took {seconds:.1f} s and filled {Path('out').stat().st_size / 1e6:.0f} MB.\n")
    target("Calls lost", calls - printed, 0)
    target("Memory with maps, MB", megabytes, 128)


def start_up():
    commands = {name: wrap("/bin/true") for name, wrap in TRACERS.items()}
    cost = in_turn({name: elapsed_ms(command) for name, command in commands.items()}, 2 * ROUNDS)
    table("Start-up and exit, on `true`", ["Tool", "ms"],
          [[name, f"{statistics.median(ms):.1f}"] for name, ms in cost.items()])
    target("`sonde strace` over the floor", median_ratio(cost, "sonde strace", "floor, tracing"), 2)


def neighbour():
    def measure(wrap):
        with started(*wrap("/bin/cat"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tracer:
            print("attached", file=tracer.stdin, flush=True)
            tracer.stdout.readline()
            cost = ns_per_turn(TRACERS["untraced"], "byte_loop", 200_000)
            tracer.communicate()
            return cost

    added_cost_table("Each call of an untraced process alongside", *added_costs(
        {name: lambda wrap=wrap: measure(wrap) for name, wrap in TRACERS.items()}))


def redis():
    def measure(name):
        requests = 3_000 if name.startswith("strace") else 50_000
        socket = Path("redis.sock").resolve()
        server = ["/usr/bin/redis-server", "--port", 0, "--unixsocket", socket]
        with started(*TRACERS[name](*server), stdout=subprocess.DEVNULL) as tracer:
            wait_until(socket.exists)
            result = run("redis-benchmark", "-s", socket, "-t", "get", "-n", requests, "--csv")
            run("redis-cli", "-s", socket, "shutdown", "nosave")
            tracer.wait()
        return float(result.stdout.splitlines()[-1].split('"')[3])

    rate = medians({name: lambda name=name: measure(name) for name in TRACERS})
    table("redis-server under redis-benchmark (GET, 50 clients)",
          ["Tool", "Requests a second", "Times slower"],
          [[name, f"{each:,.0f}", f"{rate['untraced'] / each:.2f}"] for name, each in rate.items()])


BENCHMARKS = [syscalls, filtered, formatting, blocked, volume, start_up, neighbour, redis]
