"""The text of `sonde strace`, held against strace's own."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SONDE, VM, program, run, sonde, started, wait_until
from traces import by_thread, differences, squeezed, trace, traced_by_both


def make_tree(directory):
    (directory / "tree/inner").mkdir(parents=True)
    (directory / "tree/text").write_text("one\ttwo\n" * 20)
    (directory / "tree/binary \"\n\xe9").write_bytes(bytes(range(256)))
    (directory / "tree/link").symlink_to("text")
    os.mkfifo(directory / "tree/fifo")
    for path in [*directory.glob("tree/**/*"), directory / "tree"]:
        os.utime(path, ns=(10**18 + 5, 10**18 + 7), follow_symlinks=False)
    run("tar", "cf", "tree.tar", "tree", cwd=directory)
    (directory / "empty").mkdir()


@pytest.mark.parametrize("command", [
    "ls -laR tree missing",
    pytest.param("cat tree/text missing tree", marks=pytest.mark.vm),
    "tar cf new.tar tree",
    "tar xvf tree.tar -C empty",
])
def test_prints_what_strace_prints(command):
    expected, actual = traced_by_both(*command.split(), prepare=make_tree)
    assert len(expected) > 40
    assert actual == expected, differences(expected, actual)


def test_prints_what_strace_prints_for_the_shell():
    script = ("cd tree; umask 027; ulimit -n; trap '' INT; read -r line < text; test -r text; "
              "echo * > ../list; exec 3<&0; kill -0 $$; command -v ls; exec cat text > ../copy")
    expected, actual = traced_by_both("sh", "-c", script, prepare=make_tree)
    assert actual == expected, differences(expected, actual)


def test_prints_what_strace_prints_for_a_terminal():
    controller, terminal = os.openpty()
    expected, actual = traced_by_both("ls", stdout=terminal, flags=["-e", "ioctl"])
    os.close(controller)
    os.close(terminal)
    assert "TIOCGWINSZ, {ws_row=0" in actual[1]
    assert actual == expected, differences(expected, actual)


def test_pads_results_as_strace_does():
    arguments = ["-e", "trace=close,access", "true"]
    assert sonde("strace", *arguments).stderr == run("strace", *arguments).stderr


@pytest.mark.vm
def test_follows_children_and_shows_their_signals():
    parent, child = by_thread("\n".join(trace("-f", "sh", "-c", "/bin/false; exit 7",
                                              status=7))).values()
    assert child[-2:] == ["exit_group(1) = ?", "+++ exited with 1 +++"]
    assert any(line.startswith('execve("/bin/false", ["/bin/false"], 0x') for line in child)
    assert any(line.startswith("wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 1}], 0, NULL) = ")
               for line in parent)
    assert any(line.startswith("--- SIGCHLD {si_signo=SIGCHLD, si_code=CLD_EXITED, si_pid=")
               for line in parent)
    assert parent[-1] == "+++ exited with 7 +++"


def test_leaves_children_alone_without_f():
    lines = trace("sh", "-c", "/bin/false; exit 0")
    assert [line for line in lines if "execve" in line] == lines[:1]


def test_marks_lines_with_their_thread_only_while_there_are_several():
    lines = sonde("strace", "-f", "-e", "execve", "sh", "-c", "/bin/true; exit").stderr.splitlines()
    assert lines[0].startswith("execve(")
    assert re.fullmatch(r"sonde: Process \d+ attached", lines[1])
    assert re.match(r'\[pid +\d+\] execve\("/bin/true"', lines[2])
    assert lines[-1] == "+++ exited with 0 +++"


def test_dies_of_the_signal_that_killed_the_command():
    lines = trace("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert re.fullmatch(
        r"--- SIGTERM \{si_signo=SIGTERM, si_code=SI_USER, si_pid=\d+, si_uid=0\} ---", lines[-2])
    assert lines[-1] == "+++ killed by SIGTERM +++"


@pytest.mark.parametrize("expression, names", [
    ("trace=openat,close", {"openat", "close"}),
    ("OpenAt", {"openat"}),
    ("trace=/^m.*map$", {"mmap", "munmap"}),
    ("trace=%process", {"execve", "exit_group"}),
    ("trace=?nonesuch,brk", {"brk"}),
    ("trace=none", set()),
])
def test_selects_calls(expression, names):
    assert {line.split("(")[0] for line in trace("-e", expression, "true")[:-1]} == names


def test_selects_all_but_some_calls():
    names = {line.split("(")[0] for line in trace("-e", "trace=!mmap,close", "true")}
    assert "openat" in names and not names & {"mmap", "close"}


@pytest.mark.parametrize("limit", [0, 1, 5, 6, 2047, 2048, 2049, 65536, 70000])
def test_cuts_strings_where_strace_does(limit):
    def prepare(directory):
        (directory / "data").write_bytes(bytes(range(251)) * 270)

    expected, actual = traced_by_both("dd", "if=data", "of=/dev/null", "bs=70000", "status=none",
                                      flags=["-s", limit, "-e", "read,write,execve"],
                                      prepare=prepare)
    assert actual == expected, differences(expected, actual)[:2000]


def test_names_every_call_of_the_kernels_headers():
    headers = run("cc", "-E", "-dM", "-", input="#include <asm/unistd.h>").stdout
    names = re.findall(r"#define __NR_(\w+) \d+", headers)
    assert len(names) > 300
    assert trace("-e", "trace=" + ",".join(names), "true")[-1] == "+++ exited with 0 +++"


@pytest.mark.vm
def test_attaches_to_a_running_process():
    with started("cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        print("before", file=target.stdin, flush=True)
        target.stdout.readline()
        with started(SONDE, "strace", "-o", "trace.txt", "-p", target.pid) as tracer:
            wait_until(lambda: Path("trace.txt").exists())
            assert target.communicate("after\n")[0] == "after\n"
            assert tracer.wait() == 0
    lines = [squeezed(line) for line in Path("trace.txt").read_text().splitlines()]
    assert lines[:2] == ['read(0, "after\\n", 131072) = 6', 'write(1, "after\\n", 6) = 6']
    assert lines[-1] == "+++ exited with 0 +++"


def test_every_call_is_printed_or_counted_as_lost():
    calls = 20_000 if VM else 400_000
    lines = trace("-e", "read,write", program("byte_loop"), calls)
    lost = sum(int(line.split()[2]) for line in lines if line.startswith("--- lost"))
    assert sum('"\\0", 1)' in line for line in lines) + lost == calls


def test_answers_to_a_link_named_strace():
    Path("strace").symlink_to(SONDE)
    assert run("./strace", "-e", "none", "true").stderr == "+++ exited with 0 +++\n"
