"""Reads what `sonde report` prints."""

import re
from collections import Counter, namedtuple

from harness import sonde

Row = namedtuple("Row", "children own samples comm module mode symbol")
ROW = re.compile(r" *(?:([\d.]+)% +)?([\d.]+)% +(?:(\d+) +)?(\S+) +(\S+) +\[([.k])\] (.*?) *")


def parse_folded(text):
    """Samples by stack, where a stack is the comm and then its frames, outermost first."""
    stacks = Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(count)
    return stacks


def folded(*arguments):
    return parse_folded(sonde("report", "--format", "folded", *arguments).stdout)


def samples_in(stacks, *run):
    """The samples whose stacks hold these frames in a row."""
    return sum(count for stack, count in stacks.items()
               if any(stack[at:at + len(run)] == run for at in range(len(stack))))


def parse_rows(text):
    """The rows of sonde's or perf's table."""
    matches = [ROW.fullmatch(line) for line in text.splitlines() if line and line[0] != "#"]
    assert all(matches), text
    return [Row(float(match[1] or 0), float(match[2]), int(match[3] or 0), *match.groups()[3:])
            for match in matches]


def rows(*arguments):
    return parse_rows(sonde("report", "-n", *arguments).stdout)


def header_number(text, label):
    return float(re.search(rf"(?<!Lost ){re.escape(label)} ([\d.]+)", text)[1])
