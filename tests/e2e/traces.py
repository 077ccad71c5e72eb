"""Reads strace's text, and runs a program under both tools to compare it."""

import contextlib
import difflib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import SONDE, TIMEOUT, run, sonde, started

TOOLS = {"strace": ["strace"], "sonde": [SONDE, "strace"]}
ADDRESS = re.compile(r"\b0x((5[56]|7[ef])[0-9a-f]{10}|c000[0-9a-f]{6})\b")
TIMES = re.compile(
    r"\b(si_[us]time|tms_c?[us]time)=\d+( /\* [\d.]+ s \*/)?" r"|\b(ru_[us]time)=\{[^}]*\}"
)
RANDOM_BYTES = re.compile(r'(?<=^getrandom\(")(\\x..)+')


def trace(*arguments, **options):
    """The lines of `sonde strace -o FILE ARGUMENTS`."""
    sonde("strace", "-o", "trace.txt", *arguments, **options)
    return Path("trace.txt").read_text().splitlines()


def squeezed(line):
    """Without the padding before the result."""
    return re.sub(r"\) +(= [^\"]*)$", r") \1", line)


def by_thread(text):
    """Each thread's lines from `-f -o`, in order of appearance, with split calls joined again."""
    threads = {}
    for line in text.splitlines():
        tid, rest = line.split(None, 1)
        lines = threads.setdefault(int(tid), [])
        if (resumed := re.match(r"<\.\.\. \w+ resumed>", rest)) and lines:
            rest = lines.pop().removesuffix(" <unfinished ...>") + rest[resumed.end():]
        lines.append(squeezed(rest))
    return threads


def masked(line, ids):
    line = ADDRESS.sub("ADDRESS", line)
    line = TIMES.sub(lambda match: f"{match[1] or match[3]}=TIME", line)
    line = RANDOM_BYTES.sub(lambda match: "?" * (len(match[0]) // 4), line)
    line = re.sub(r"(?<=^getsockname)(.*htons\()\d+", r"\1PORT", line)
    line = re.sub(r"^(getppid\(\)|times\(.*\)) = \d+", r"\1 = VARIES", line)
    return re.sub(r"\b\d+\b", lambda match: "ID" if int(match[0]) in ids else match[0], line)


def plain_environment(home):
    return {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "HOME": str(home),
            "PERL_HASH_SEED": "0"}


def traced_by_both(*command, flags=(), prepare=None, **options):
    """Each tool's lines, thread after thread, with addresses, ids and times masked.

    The command runs in the same, fresh directory for each, which `prepare` may fill.
    """
    directory = Path("work").resolve()
    options = {"env": plain_environment(directory), "status": None, **options}
    results = {}
    # Both exist from the start, since on tmpfs each new file changes its directory's size.
    for name in TOOLS:
        Path(f"{name}.txt").write_text("")
    for name, tool in TOOLS.items():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        if prepare:
            prepare(directory)
        output = directory.parent / f"{name}.txt"
        result = run(
            "setarch", "-R", *tool, "-f", "-o", output, *flags, *command, cwd=directory, **options
        )
        assert output.stat().st_size, result.stderr
        results[name] = by_thread(output.read_text())
    # Each run's ids are masked in both, since an id can equal a size that both runs show.
    ids = {tid for threads in results.values() for tid in threads}
    return tuple([masked(line, ids) for lines in threads.values() for line in lines]
                 for threads in results.values())


def from_the_exec(path):
    """The lines of a trace, thread after thread, from the last execve of its first process."""
    first, *others = (threads := by_thread(Path(path).read_text())).keys()
    start = max(index for index, line in enumerate(threads[first]) if line.startswith("execve("))
    del threads[first][:start]
    return [f"{tid} {line}" for tid in [first, *sorted(others)] for line in threads[tid]]


@contextlib.contextmanager
def traced_at_once(*command):
    """One run under both tools, so that nothing varies and nothing needs a mask.

    Yields a list, which holds strace's lines and sonde's once the block and the command have ended.
    """
    gate = 'echo $$; read -r go; exec "$@" </dev/null >stdout 2>stderr'
    pipe = subprocess.PIPE
    traces = []
    with started(*TOOLS["sonde"], "-f", "-o", "sonde.txt", "sh", "-c", gate, "sh",
                 shutil.which(command[0]), *command[1:], env=plain_environment(Path.cwd()),
                 stdin=pipe, stdout=pipe) as ours:
        pid = int(ours.stdout.readline())
        with started("strace", "-f", "-o", "strace.txt", "-p", pid, stderr=pipe) as theirs:
            try:
                assert "attached" in (message := theirs.stderr.readline()), message
                ours.stdin.close()
                yield traces
                theirs.communicate(timeout=TIMEOUT)
                ours.wait(TIMEOUT)
            finally:
                if ours.poll() is None:
                    os.kill(pid, signal.SIGKILL)
    traces += map(from_the_exec, ["strace.txt", "sonde.txt"])


def differences(expected, actual):
    return "\n".join(difflib.unified_diff(expected, actual, "strace", "sonde", n=0, lineterm=""))


def counts(table):
    """{name: (calls, errors)} from the table of -c, without the total."""
    rows = [line.split() for line in table.splitlines() if re.match(r" *\d+\.\d\d ", line)]
    return {
        row[-1]: (int(row[3]), int(row[4]) if len(row) == 6 else 0)
        for row in rows
        if row[-1] != "total"
    }
