"""The commands that use uprobes, beside their peers."""

from harness import SONDE
from measure import added_cost_table, added_costs, ns_per_turn, prefixed


def library_calls():
    def measure(turns, *words):
        return lambda: ns_per_turn(prefixed(*words), "library_calls", turns) / 5

    added_cost_table("Each call of malloc, snprintf, strtol, strlen or free", *added_costs({
        "untraced": measure(100_000),
        "sonde ltrace -c": measure(20_000, SONDE, "ltrace", "-c", "-o", "out"),
        "ltrace -c": measure(500, "ltrace", "-c", "-o", "out"),
    }))


BENCHMARKS = [library_calls]
