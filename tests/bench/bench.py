"""Measures sonde beside its peers and the floor, and prints Markdown.

Usage: bench.py [NAME...]. The tools take turns in each round and the median is kept, since only
ratios within one run mean anything on a shared machine. It fails if a target is missed.
"""

import os
import platform
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BUILD, SONDE, program, run, started, wait_until  # noqa: E402

FLOOR = BUILD / "tests/bench/floor"
ROUNDS = int(os.environ.get("ROUNDS", 7))
COUNT_AND_TIME = """
tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @entered[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@entered[tid]/ {
    @calls[args->id] = count(); @ns[args->id] = sum(nsecs - @entered[tid]);
}
"""

missed = []


def bpftrace(*command):
    """It needs tracefs, which is mounted for it alone."""
    return ["unshare", "--mount", "sh", "-c",
            'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; '
            'exec bpftrace -q -e "$0" -c "$1" 2>bpftrace.log',
            COUNT_AND_TIME, " ".join(map(str, command))]


def prefixed(*words):
    return lambda *command: [*words, *command]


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


def in_turn(measures, rounds=ROUNDS):
    """Each measure's samples, one from each round."""
    samples = {name: [] for name in measures}
    for _ in range(rounds):
        for name, measure in measures.items():
            Path("out").unlink(missing_ok=True)
            samples[name].append(measure())
    return samples


def medians(measures, rounds=ROUNDS):
    return {name: statistics.median(values) for name, values in in_turn(measures, rounds).items()}


def median_ratio(samples, first, second):
    return statistics.median(a / b for a, b in zip(samples[first], samples[second]))


def added_costs(measures, rounds=ROUNDS):
    """The untraced cost, and what each tool added to it in each round."""
    samples = in_turn(measures, rounds)
    untraced = samples.pop("untraced")
    return statistics.median(untraced), {
        name: [cost - base for cost, base in zip(costs, untraced)]
        for name, costs in samples.items()}


def table(title, headings, rows):
    print(f"\n### {title}\n")
    for row in [headings, ["---"] + ["---:"] * (len(headings) - 1), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def target(what, value, most):
    verdict = "met" if value <= most else "MISSED"
    print(f"- {what}: {value:.3g} (at most {most:g}: {verdict})", flush=True)
    if value > most:
        missed.append(what)


def ns_per_turn(wrap, name, turns):
    """Runs one of the programs that time their own loop, so that start-up is left out."""
    result = run(*wrap(program(name), turns), timeout=600)
    assert "lost" not in result.stderr, result.stderr
    return int(re.search(r"^\d+$", result.stdout, re.M)[0]) / turns


def added_cost_table(title, untraced, added):
    table(f"{title} ({untraced / 1000:.2f} µs untraced)", ["Tool", "Added, µs"],
          [[name, f"{statistics.median(costs) / 1000:.3f}"] for name, costs in added.items()])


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
    maps = 0
    for entry in Path(f"/proc/{pid}/fdinfo").iterdir():
        if found := re.search(r"map_type:.*memlock:\s+(\d+)", entry.read_text(), re.S):
            maps += int(found[1])
    return (int(peak[1]) * 1024 + maps) / 1e6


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


def elapsed_ms(command):
    def measure():
        start = time.perf_counter()
        # No timeout, since waiting with one polls.
        run(*command, timeout=None)
        elapsed = time.perf_counter() - start
        time.sleep(0.1)  # The kernel frees maps in the background.
        return elapsed * 1000
    return measure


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


def library_calls():
    def measure(turns, *words):
        return lambda: ns_per_turn(prefixed(*words), "library_calls", turns) / 5

    added_cost_table("Each call of malloc, snprintf, strtol, strlen or free", *added_costs({
        "untraced": measure(100_000),
        "sonde ltrace -c": measure(20_000, SONDE, "ltrace", "-c", "-o", "out"),
        "ltrace -c": measure(500, "ltrace", "-c", "-o", "out"),
    }))


def sampling():
    work = ["xz", "-k", "-c", "-T1", "-3", "/usr/bin/python3"]
    tools = {
        "untraced": [],
        "sonde record -g": [SONDE, "record", "-g", "-F", 999, "-o", "out"],
        "perf record -g": ["perf", "record", "-q", "-N", "-g", "-F", 999, "-o", "out"],
    }
    sizes = {"untraced": 0}

    def measure(name):
        elapsed = elapsed_ms([*tools[name], *work])()
        sizes[name] = Path("out").stat().st_size if tools[name] else 0
        return elapsed

    cost = medians({name: lambda name=name: measure(name) for name in tools})
    table("Sampling xz at 999 Hz, from start to exit", ["Tool", "ms", "Times slower", "File, KB"],
          [[name, f"{ms:.0f}", f"{ms / cost['untraced']:.2f}", f"{sizes[name] / 1000:.0f}"]
           for name, ms in cost.items()])


def main():
    every = {bench.__name__: bench for bench in
             [syscalls, filtered, formatting, blocked, volume, start_up, neighbour, redis,
              library_calls, sampling]}
    if unknown := set(sys.argv[1:]) - set(every):
        sys.exit(f"no benchmark named {', '.join(unknown)}; there are {', '.join(every)}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"Linux {platform.release().split('-')[0]} on {os.cpu_count()} CPUs "
          f"({model[1] if model else platform.machine()}); medians of at least {ROUNDS} rounds.")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or every:
            every[name]()
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
