"""Other tools' readers of the formats that sonde writes."""

import json
import os
import re
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

import chromium
from harness import run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SPEEDSCOPE = Path(os.environ.get("SONDE_SPEEDSCOPE", "/var/cache/sonde/speedscope-1.25.0"))

Sample = namedtuple("Sample", "comm tid time period stack")
Span = namedtuple("Span", "stack start end args")


def callgrind_annotate(path, inclusive=False):
    """Both columns for each "FILE:FUNCTION"."""
    result = run("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no",
                 f"--inclusive={'yes' if inclusive else 'no'}", path)
    assert result.stderr == ""
    rows = re.findall(r"^ *([\d,.]+) +([\d,.]+) +(.*) \[.*\]$",
                      result.stdout.split("file:function")[1], re.M)
    return {name: tuple(int(value.replace(",", "").replace(".", "0")) for value in values)
            for *values, name in rows}


def speedscope(path):
    """The weight of each stack, outermost frame first, in each profile that it finds."""
    assert SPEEDSCOPE.is_dir(), "speedscope is not installed; run tools/deps test"
    result = run("node", Path(__file__).with_name("speedscope_import.js"),
                 SPEEDSCOPE / "dist/release", path)
    profiles = defaultdict(Counter)
    for profile in json.loads(result.stdout):
        for stack, weight in profile["stacks"]:
            profiles[profile["name"]][tuple(stack)] += weight
    return dict(profiles)


def flamegraph(path):
    """The SVG."""
    result = run("perl", FLAMEGRAPH, "--minwidth=0", path)
    assert result.stderr == ""
    return result.stdout


def devtools(text):
    """What the trace engine of Chromium's DevTools makes of a trace.

    For each thread's id, its name and a list of [stack, microseconds].
    """
    driver = chromium.browser()
    if not driver.current_url.startswith("devtools:"):
        driver.get("devtools://devtools/bundled/models/trace/trace.js")
    script = Path(__file__).with_name("devtools_import.js").read_text()
    threads = driver.execute_async_script(script, text)
    assert isinstance(threads, list), threads
    return {tid: (name, spans) for tid, name, spans in threads}


def parse_script(text):
    """The default layout with stacks, strictly. A stack is outermost first."""
    samples = []
    for block in re.sub(r"(?m)^#.*\n", "", text).split("\n\n")[:-1]:
        first, *lines = block.split("\n")
        head = re.fullmatch(r"(\S.*?) +(\d+) +(\d+\.\d+): +(\d+) \S+: ", first)
        frames = [re.fullmatch(r"\t *[0-9a-f]+ ([^( ].*?)(?:\+0x[0-9a-f]+)? \(\S+\)", line)
                  for line in reversed(lines)]
        assert head and frames and all(frames), block
        samples.append(Sample(head[1], int(head[2]), float(head[3]), int(head[4]),
                              tuple(frame[1] for frame in frames)))
    return samples


def parse_trace(text):
    """Each thread's spans, with times in ns. It checks that they nest and are all closed."""
    spans, stacks, latest = defaultdict(list), defaultdict(list), Counter()
    for event in json.loads(text)["traceEvents"]:
        tid, time = event["tid"], round(event["ts"] * 1000)
        if event["ph"] not in "BEX":
            continue
        assert time >= latest[tid], event
        latest[tid] = time + round(event.get("dur", 0) * 1000)
        if event["ph"] in "BX":
            stacks[tid].append((event["name"], time, event["args"]))
        if event["ph"] in "EX":
            names = tuple(name for name, _, _ in stacks[tid])
            _, start, args = stacks[tid].pop()
            spans[tid].append(Span(names, start, latest[tid], args))
    assert not any(stacks.values())
    return dict(spans)
