"""What every benchmark uses: rounds, tables and targets."""

import os
import re
import statistics
import time
from pathlib import Path

from harness import program, run

ROUNDS = int(os.environ.get("ROUNDS", 7))

missed = []


def prefixed(*words):
    return lambda *command: [*words, *command]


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


def target(what, value, most=None, least=None):
    is_met = value <= most if least is None else value >= least
    bound = f"at most {most:g}" if least is None else f"at least {least:g}"
    print(f"- {what}: {value:.3g} ({bound}: {'met' if is_met else 'MISSED'})", flush=True)
    if not is_met:
        missed.append(what)


def ns_per_turn(wrap, name, turns):
    """Runs one of the programs that time their own loop, so that start-up is left out."""
    result = run(*wrap(program(name), turns), timeout=600)
    assert "lost" not in result.stderr, result.stderr
    return int(re.search(r"^\d+$", result.stdout, re.M)[0]) / turns


def added_cost_table(title, untraced, added):
    table(f"{title} ({untraced / 1000:.2f} µs untraced)", ["Tool", "Added, µs"],
          [[name, f"{statistics.median(costs) / 1000:.3f}"] for name, costs in added.items()])


def bpf_descriptors(pid):
    return [entry.read_text() for entry in Path(f"/proc/{pid}/fdinfo").iterdir()]


def map_bytes(pid):
    return sum(int(found[1]) for text in bpf_descriptors(pid)
               if (found := re.search(r"map_type:.*memlock:\s+(\d+)", text, re.S)))


def elapsed_ms(command):
    def measure():
        start = time.perf_counter()
        # No timeout, since waiting with one polls.
        run(*command, timeout=None)
        elapsed = time.perf_counter() - start
        time.sleep(0.1)  # The kernel frees maps in the background.
        return elapsed * 1000
    return measure
