"""Names for JIT-compiled code, and the remedies for runtimes without them."""

import os
import shlex
from pathlib import Path

import pytest
import stalling_fuse
from harness import NOBODY, program, run, sonde
from profiles import folded, header_number, samples_in

LINE = "10000000 1000"
JAVASCRIPT = """
function inner(n) { return n < 2 ? n : inner(n - 1) + inner(n - 2); }
function outer() { return [27, 26].map(inner).sort().length; }
while (process.cpuUsage().user < 700000) outer();
"""
JAVA = """
public class Spin {
    static int inner(int n) { return n < 2 ? n : inner(n - 1) + inner(n - 2); }
    public static void main(String[] arguments) { for (int i = 0; i < 15; i++) inner(35); }
}
"""
JAVA_MAP = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


def contained(script):
    """A command that runs as pid 1, with a /tmp of its own that goes when it exits."""
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-ec",
            f"mount -t tmpfs none /tmp; map=/tmp/perf-1.map; {script}"]


def spinner(preparation, launcher=""):
    """The program is opened first, in case the new /tmp hides it."""
    return ["sh", "-c", 'exec "$@" 9<"$0"', program("jit_spin"),
            *contained(f"{preparation}; exec {launcher} /proc/self/fd/9")]


def record(*command):
    """Returns sonde's messages."""
    return sonde("record", "-F", 499, "--", *command).stderr


def record_runtime(*command):
    messages = record(*contained(f"exec {shlex.join(command)}"))
    return messages, sonde("report").stdout


def share_with(stacks, text):
    return sum(count for stack, count in stacks.items()
               if any(text in frame for frame in stack)) / stacks.total()


def warnings(messages):
    return [line for line in messages.splitlines() if "warning" in line]


@pytest.mark.vm
@pytest.mark.either_kernel
def test_a_map_in_a_container_names_code_after_its_exit():
    messages = record(*spinner(rf"printf '{LINE} old\n\r\n 0x10000000  0X1000 new one \r\n' >$map"))
    stacks = folded()
    assert samples_in(stacks, "main", "new one") > stacks.total() / 2
    assert not warnings(messages) and "no names" not in messages


def test_processes_have_their_own_names_for_one_address():
    record("sh", "-c", "; ".join(shlex.join(spinner(f"echo {LINE} {name} >$map"))
                                 for name in ("first", "second")))
    stacks = folded()
    assert min(share_with(stacks, "first"), share_with(stacks, "second")) > 0.25


def test_the_map_of_an_unprivileged_process_is_used():
    record(*spinner(f"echo {LINE} mine >$map; chown {NOBODY} $map",
                    f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"))
    assert share_with(folded(), "mine") > 0.5


@pytest.mark.parametrize("preparation, phrase", [
    (f"echo {LINE} wrong >/tmp/other; ln -s other $map", "link"),
    (f"echo {LINE} wrong >/tmp/other; ln /tmp/other $map", "link"),
    ("mkfifo $map", "special file"),
    (f"echo {LINE} wrong >$map; chown {NOBODY} $map", "another user"),
    (f"echo {LINE} wrong >$map; touch -d '1 minute ago' $map", "older than the process"),
    (f"echo {LINE} wrong >$map; truncate -s 1T $map", "larger than 1 GiB"),
    (f"printf '{LINE} wrong' >$map", "cut short"),
    ("seq -f 'wrong %g' 1000 >$map", "not START SIZE NAME"),
])
def test_an_unfit_map_costs_its_names_and_one_warning(preparation, phrase):
    (warning,) = warnings(record(*spinner(preparation)))
    assert "/tmp/perf-1.map" in warning and phrase in warning
    stacks = folded()
    assert share_with(stacks, "wrong") == 0 and share_with(stacks, "[anon]+0x100000") > 0.5


def test_node_has_names_and_complete_stacks():
    messages, report = record_runtime("node", "--perf-basic-prof", "--no-logfile-per-isolate",
                                      "--logfile=/dev/null", "-e", JAVASCRIPT)
    stacks = folded()
    assert share_with(stacks, "inner") > 0.5 and share_with(stacks, "JSEntry") > 0.5
    assert header_number(report, "Complete stacks:") > 95
    assert "no names" not in messages + report


@pytest.fixture(scope="module")
def java_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("java")
    (directory / "Spin.java").write_text(JAVA)
    run("javac", "-J-XX:TieredStopAtLevel=1", directory / "Spin.java")
    return (directory / "Spin.class").read_bytes()


def record_java(java_class, *flags):
    """Java wants its own /proc, and its class by a path that the new /tmp does not hide."""
    Path("Spin.class").write_bytes(java_class)
    messages = record(*contained("mount -t proc none /proc; cp Spin.class /tmp; cd /tmp; "
                                 f"exec java {shlex.join(flags)} Spin"))
    return messages, sonde("report").stdout


def test_java_has_names_from_the_map_that_it_writes_at_exit(java_class):
    messages, report = record_java(java_class, "-XX:+PreserveFramePointer", *JAVA_MAP)
    assert share_with(folded(), "Spin.inner") > 0.5
    assert header_number(report, "Complete stacks:") > 95
    assert "-XX:" not in messages and "# Note:" not in report


def test_java_without_flags_gets_both_remedies(java_class):
    for text in record_java(java_class):
        assert text.count("DumpPerfMapAtExit") == text.count("PreserveFramePointer") == 1


@pytest.mark.parametrize("command, remedy", [
    (["node", "-e", JAVASCRIPT], "--perf-basic-prof"),
    (["/usr/bin/python3", "-c", "for i in range(3000000): pass"], "py-spy"),
    (["perl", "-e", "for (1..5000000) {}"], "NYTProf"),
    ([program("jit_spin")], "have the runtime write /tmp/perf-PID.map"),
])
def test_record_and_report_each_give_the_remedy_once(command, remedy):
    assert record(*command).count(remedy) == 1
    assert sonde("report").stdout.count(remedy) == 1


def test_a_profile_of_python_takes_under_100_bytes_a_sample():
    sonde("record", "-F", 999, "/usr/bin/python3", "-c", "import json, time\n"
          "while time.process_time() < 1: json.loads(json.dumps({'a': list(range(50))}))")
    assert os.path.getsize("sonde.data") < 100 * folded().total()


@pytest.mark.vm
@pytest.mark.vm_only
@pytest.mark.either_kernel
def test_a_map_that_stalls_times_out_with_one_warning():
    run("modprobe", "fuse")
    with stalling_fuse.mounted("slow", {"perf-1.map": b""}, {stalling_fuse.LOOKUP}) as server:
        (warning,) = warnings(record(*spinner("mount --no-canonicalize --bind slow /tmp")))
        assert len(server.stuck) == 1
    assert "/tmp/perf-1.map" in warning and "cannot be read" in warning
    assert share_with(folded(), "[anon]+0x100000") > 0
