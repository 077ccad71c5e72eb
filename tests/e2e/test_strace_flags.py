"""The flags that `sonde strace` takes from strace."""

import re
from pathlib import Path

import pytest

from harness import assert_one_line, run, sonde
from traces import TOOLS, counts, differences, trace

SCRIPT = ["sh", "-c", "trap : USR1; kill -USR1 $$; echo 'a\1' >/dev/null; cd /nowhere; exit 3"]


def without_varying_numbers(text, flags):
    text = re.sub(
        r"(?<=\")(\\x..){8}(?=\", 8, (GRND|0x1))|(?<=^getrandom\().*", "", text, flags=re.M
    )
    # The first call is made from the tracer's own code and memory.
    text = re.sub(
        r".*execve\(.*", lambda call: re.sub(r"7ff[0-9a-f]{9}", "", call[0]), text, count=1
    )
    # Pids and times vary in value, and a pid's width moves the padding.
    text = re.sub(r"(kill|getp?pid|set_tid_address)\(.*|si_pid=\d+", "", text)
    return re.sub(r"\d", "0", text) if re.search(r"^-[rtT]|stamps|times", flags) else text


@pytest.mark.parametrize(
    "flags",
    [
        "-a0",
        "-a 70",
        "--columns=55",
        "-s4",
        "-x",
        "-xx",
        "--strings-in-hex=non-ascii",
        "-X raw",
        "-Xverbose",
        "-i",
        "-n",
        "-ni",
        "-q",
        "-qq",
        "--quiet=exit",
        "-r",
        "-t",
        "-tt",
        "-ttt",
        "-T",
        "-rt",
        "-ttTn",
        "--syscall-times=ns",
        "--relative-timestamps=ms",
        "--absolute-timestamps=format:unix,precision:ns",
        "-z",
        "-Z",
        "-e status=failed",
        "--status=!failed",
        "-e status=unfinished",
        "-e signal=none",
        "-e signal=!usr1",
        "--signal=SIGUSR1,2",
        "-e abbrev=!execve",
        "-e verbose=none",
        "--verbose=execve",
        "-e raw=mmap,write",
        "-e trace=%file",
        "--trace=%desc",
        "-e trace=openat@64,close@32,%memory@64",
        "-e %memory,%signal",
        "-e trace=%creds,%pure",
        "-e %%stat,%process",
        "-e t=/^rt_,?nonesuch",
        "--seccomp-bpf -f -a0",
    ],
)
def test_text_is_straces(flags):
    texts = []
    for tool in TOOLS.values():
        run(
            "setarch",
            "-R",
            *tool,
            *flags.split(),
            "-o",
            "out",
            *SCRIPT,
            status=3,
            env={"PATH": "/usr/bin:/bin"}
        )
        text = re.sub(r"^\d+ +(?=\D)", "", Path("out").read_text(), flags=re.M)
        texts.append(without_varying_numbers(text, flags).splitlines())
    assert texts[0] and texts[1] == texts[0], differences(*texts)


@pytest.mark.parametrize(
    "flags",
    [
        "-S calls",
        "-Sname",
        "-S errors",
        "-U calls,errors -S name",
        "-U name,calls -S name",
        "-U min-time,max-time,avg-time,time-percent,total-time -S name",
    ],
)
def test_table_is_straces(flags):
    def shape(tool):
        table = run(*tool, "-cw", *flags.split(), "cat", "/nowhere", status=1).stderr
        lines = table[table.index("\n") + 1:].splitlines()
        rows = [re.sub(r" *\d+(\.\d+)?", lambda match: "#" * len(match[0]), line) for line in lines]
        return rows if "name" in flags else sorted(rows)

    assert shape(TOOLS["sonde"]) == shape(TOOLS["strace"])


def test_counts_only_the_chosen_outcome():
    every = counts(sonde("strace", "-c", "true").stderr)
    assert counts(sonde("strace", "-cZ", "true").stderr) == {
        name: (errors, errors) for name, (_, errors) in every.items() if errors
    }


def test_sorts_by_calls():
    calls = [each for each, _ in counts(sonde("strace", "-c", "-S", "calls", "ls").stderr).values()]
    assert calls == sorted(calls, reverse=True) and calls[0] > calls[-1]


def test_trace_and_table_together_agree():
    text = sonde("strace", "-C", "cat", "/dev/null").stderr
    assert counts(text) == counts(sonde("strace", "-c", "cat", "/dev/null").stderr)
    assert counts(text)["close"][0] == text.count("\nclose(")


def test_a_file_for_each_thread():
    sonde(
        "strace", "-ff", "-o", "out", "-e", "execve", "sh", "-c", "/bin/true; /bin/false", status=1
    )
    files = sorted(Path().glob("out*"), key=lambda path: int(path.suffix[1:]))
    assert sorted(path.read_text().split('"')[1].split("/")[-1] for path in files) == [
        "false",
        "sh",
        "true",
    ]
    assert all(path.stat().st_mode & 0o777 == 0o600 for path in files)
    assert all(re.search(r"\+\+\+ exited with \d \+\+\+\n$", path.read_text()) for path in files)


def test_output_to_a_command():
    assert (
        sonde("strace", "-o", "|sleep 0.1; tail -n 1", "true").stdout == "+++ exited with 0 +++\n"
    )


def test_appending():
    trace("-e", "none", "true")
    assert len(trace("-A", "-e", "none", "true")) == 2


def test_bundled_flags():
    assert (
        trace("-fqqs2", "-eexecve", "true")[0]
        .split(None, 1)[1]
        .startswith('execve("/usr/bin/true", ["tr"...]')
    )


def test_version():
    assert sonde("strace", "-V").stdout == sonde("--version").stdout


@pytest.mark.parametrize(
    "flags, phrase",
    [
        ("-e inject=read:error=EIO", "never changes what its target does"),
        ("--inject=read:error=EIO", "never changes what its target does"),
        ("-e fault=open", "use strace itself"),
        ("-b execve", "-b is not supported"),
        ("-DD", "attach with -p"),
        ("-e nonesuch=1", "begin it with trace="),
        ("-e signal=NOPE", "kill -l"),
        ("-e status=odd", "successful, failed"),
        ("-X odd", "abbrev, raw, verbose"),
        ("-c -U calls,calls", "twice"),
        ("-S calls", "add -c"),
        ("-c -ff -o out", "give -f"),
        ("--save file -o out", "--replay"),
        ("--replay file", "leave out the target"),
        ("--slower-than 5", "unit"),
    ],
)
def test_refusals(flags, phrase):
    assert_one_line(sonde("strace", *flags.split(), "true", status=2), phrase)
