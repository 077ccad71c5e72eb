"""The agent's store after a day beside a busy service. store_day.c describes the service."""

import json
import statistics
from pathlib import Path

from harness import BUILD, SONDE, run
from measure import in_turn, table, target

ROUNDS = 3
WINDOWS_IN_A_DAY = 8640
RECURRING_PERIOD = 130  # in windows
QUERIES = {"The whole day": ["report"],
           "The last hour": ["report", "--since", "1h"],
           "Ten minutes of last night": ["report", "--since", "730m", "--until", "720m"],
           "One half against the other": ["diff", "--before", "25h..12h", "--after", "12h..now"],
           "The whole day as SVG": ["report", "--format", "svg"],
           "The whole day as a page": ["report", "--format", "html"]}


def query(store, arguments):
    def measure():
        run("time", "-f", "%e %M", "-o", "usage", SONDE, *arguments, "--store", store,
            "-o", "/dev/null", timeout=None)
        seconds, kibibytes = Path("usage").read_text().split()
        return float(seconds), int(kibibytes) * 1024 / 1e6
    return measure


def measure_day(title, store, *period):
    made = json.loads(run(BUILD / "tests/bench/store_day", store, WINDOWS_IN_A_DAY, *period,
                          timeout=None).stdout)
    usage = in_turn({name: query(store, arguments) for name, arguments in QUERIES.items()}, ROUNDS)
    seconds = {name: statistics.median(time for time, _ in rounds)
               for name, rounds in usage.items()}

    table(f"{title} ({made['samples']:,} samples, {made['stacks']:,} distinct stacks)",
          ["Query", "Time, s", "Memory, MB"],
          [[name, f"{seconds[name]:.2f}", f"{max(size for _, size in rounds):.0f}"]
           for name, rounds in usage.items()])
    return made, seconds


def store_day():
    made, seconds = measure_day("A day in the store", "day")
    megabytes = sum(path.stat().st_blocks * 512 for path in Path("day").iterdir()) / 1e6
    print(f"- An append, with its share of merging, takes {made['append_ms']:.2f} ms of CPU, and "
          f"the longest took {made['longest_ms']:.1f} ms.")
    target("MB for a day in the store", megabytes, most=100)
    target("seconds for a report on a day", seconds["The whole day"], most=2)


def store_recurring_day():
    measure_day("A day of recurring stacks", "recurring", RECURRING_PERIOD)


BENCHMARKS = [store_day, store_recurring_day]
