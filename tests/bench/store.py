"""The agent's store after a day beside a busy service. store_day.c describes the service."""

import json
import statistics
from pathlib import Path

from harness import BUILD, SONDE, run
from measure import in_turn, table, target

ROUNDS = 3
WINDOWS_IN_A_DAY = 8640
QUERIES = {"The whole day": [], "The last hour": ["--since", "1h"],
           "Ten minutes of last night": ["--since", "730m", "--until", "720m"]}


def query(arguments):
    def measure():
        run("time", "-f", "%e %M", "-o", "usage", SONDE, "report", "--store", "day", *arguments,
            "-o", "/dev/null", timeout=None)
        seconds, kibibytes = Path("usage").read_text().split()
        return float(seconds), int(kibibytes) * 1024 / 1e6
    return measure


def store_day():
    made = json.loads(run(BUILD / "tests/bench/store_day", "day", WINDOWS_IN_A_DAY,
                          timeout=None).stdout)
    megabytes = sum(path.stat().st_blocks * 512 for path in Path("day").iterdir()) / 1e6
    usage = in_turn({name: query(arguments) for name, arguments in QUERIES.items()}, ROUNDS)
    seconds = {name: statistics.median(time for time, _ in rounds)
               for name, rounds in usage.items()}

    table(f"A day in the store ({made['samples']:,} samples, {made['stacks']:,} distinct stacks)",
          ["Query", "Time, s", "Memory, MB"],
          [[name, f"{seconds[name]:.2f}", f"{max(size for _, size in rounds):.0f}"]
           for name, rounds in usage.items()])
    print(f"- An append, with its share of merging, takes {made['append_ms']:.2f} ms of CPU, and "
          f"the longest took {made['longest_ms']:.1f} ms.")
    target("MB for a day in the store", megabytes, most=100)
    target("seconds for a report on a day", seconds["The whole day"], most=2)


BENCHMARKS = [store_day]
