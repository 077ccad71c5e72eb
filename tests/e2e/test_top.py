"""sonde top. Every run names its target, since without one it samples the whole machine."""

import json
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import SONDE, assert_one_line, program, run, sonde, started, wait_until
from terminal import terminal
from test_jit import LINE, spinner

BURN = program("burn")
FOREVER = 600_000


def periods(output):
    """Each period's object, with those that follow it by type."""
    found = []
    for item in map(json.loads, output.splitlines()):
        if item["type"] == "period":
            found.append(item)
        else:
            found[-1].setdefault(item["type"], []).append(item)
    return found


def first_periods(count, *arguments):
    """Ends sonde and all that it launched after that many periods."""
    with started(SONDE, "top", "--json", "-d", 1, *arguments, stdout=subprocess.PIPE,
                 start_new_session=True) as top:
        output = ""
        for line in top.stdout:
            output += line
            begun = output.count('"type":"period"') if '"type":"period"' in line else 0
            # SIGTERM brings a last period at once, which shows that the one before it is whole.
            if begun == count:
                top.terminate()
            if begun > count:
                os.killpg(top.pid, signal.SIGKILL)
                break
        return periods(output)[:count]


def rows(output):
    return [line for line in output.splitlines() if re.match(r" +\d+\.\d\d%", line)]


def test_a_table_without_a_terminal_and_the_commands_status():
    result = sonde("top", "-n", "-g", "-E", 2, "sh", "-c", f"{BURN} spin 150; exit 7", status=7)
    for expected in ["samples/s", "999 Hz", "Lost Samples: 0", "Complete stacks:", "Children"]:
        assert expected in result.stdout
    last = result.stdout.split("# sonde top")[-1]
    assert len(rows(last)) == 2 and "main" in last and "\x1b" not in result.stdout


def test_each_period_fades_the_last_and_names_its_own_jit_code():
    # The variable makes it spin for four seconds.
    command = spinner(f"echo {LINE} compiled >$map", "env SONDE_TEST_VM=1")
    first, second = first_periods(2, "-F", 199, "--", *command)
    in_view = sum(row["self_samples"] for row in second["row"])
    assert in_view == first["samples"] * 7 // 8 + second["samples"]
    names = [row["function"] for row in second["row"]]
    assert "compiled" in names and not any("[anon]" in name for name in names)


def test_losses_show_while_it_runs():
    stall = f"kill -STOP $PPID; {BURN} wander 500; kill -CONT $PPID; exec sleep 600"
    first, = first_periods(1, "-F", 5000, "--call-graph", "fp", "sh", "-c", stall)
    assert first["header"][0]["lost_samples"] > 0


@pytest.mark.parametrize("flag, shown, hidden", [("-K", "[.]", "[k]"), ("-U", "[k]", "[.]")])
def test_hiding(flag, shown, hidden):
    found = rows(sonde("top", flag, BURN, "spin", 50, "kernel", 100).stdout)
    assert any(shown in row for row in found) and not any(hidden in row for row in found)


def running_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    at = notes.index(struct.pack("=III4s", 4, 20, 3, b"GNU")) + 16
    return notes[at:at + 20].hex()


def make_image(build_id):
    """A kernel at another address than the running one, with one function around `schedule`."""
    symbols = Path("/proc/kallsyms").read_text()
    start, anchor, end = (int(re.search(rf"^(\w+) \w {name}$", symbols, re.M)[1], 16)
                          for name in ("_stext", "schedule", "_etext"))
    parts = [("image_low", anchor - start), ("schedule", 1), ("image_high", end - anchor - 1)]
    Path("image.s").write_text("".join(
        f".type {name}, %function\n{name}: .skip {size}\n.size {name}, {size}\n"
        for name, size in parts))
    run("cc", "-nostdlib", "-static", f"-Wl,-e0,--build-id=0x{build_id}", "-ovmlinux", "image.s")


def test_kernel_names_come_from_a_vmlinux():
    make_image(running_build_id())
    found = rows(sonde("top", "-k", "vmlinux", "-U", BURN, "kernel", 100).stdout)
    assert re.search(r"vmlinux +\[k\] image_", found[0])


@pytest.mark.parametrize("flags, status, phrases", [
    (["-k", BURN], 1, ["not the running kernel"]),
    (["-k", "missing"], 1, ["missing", "No such file"]),
    (["-K", "-U"], 2, ["-K", "-U"]),
    (["-d", "0"], 2, ["-d", "1 to 3600"]),
    (["--sort", "srcline"], 2, ["srcline", "sonde record"]),
    (["-f", "5"], 2, ["-f", "--percent-limit"]),
])
def test_refusals(flags, status, phrases):
    assert_one_line(sonde("top", *flags, "touch", "ran", status=status), *phrases)
    assert not Path("ran").exists()


def test_keys_and_a_resize():
    with started(BURN, "name", "one", "spin", FOREVER) as one, \
            started(BURN, "name", "other", "kernel", FOREVER) as other, terminal() as screen:
        screen.start(SONDE, "top", "-d", 1, "-p", f"{one.pid},{other.pid}")
        screen.wait_for(lambda text: re.search(r"% +one .*\[\.\]", text) and "[k]" in text)
        screen.keys("U", "f")
        screen.wait_for(lambda text: "[paused] [user hidden]" in text and "[.]" not in text)
        screen.keys("K", "f")
        screen.wait_for(lambda text: "[paused] [kernel hidden]" in text and "[k]" not in text)
        screen.keys("e")
        screen.wait_for(r" main$")
        screen.keys("c", "o")
        screen.wait_for(rf"% +{one.pid}\b")
        screen.keys("p")
        screen.wait_for(rf"Zoom: .*{one.pid}")
        screen.resize(70, 12)
        screen.wait_for(lambda text: text.splitlines()[-1].startswith("row 1 of 1 "))
        screen.keys("Z")
        screen.wait_for(lambda text: "[paused]" not in text)
        screen.keys("q")
        assert screen.wait_for_shell() == 0 and screen.is_restored()
        assert one.poll() is None


def test_a_launched_command_stays_off_the_screen():
    with terminal(rows=60) as screen:
        screen.start(SONDE, "top", "sh", "-c",
                     f"cat; echo said$((1+1)); echo >ready; exec {BURN} spin {FOREVER}")
        wait_until(Path("ready").exists)
        assert "said2" not in screen.wait_for("sonde top: ")
        screen.keys("q")
        assert screen.wait_for_shell() == 0 and screen.is_restored()
        screen.wait_for(r"said2[\s\S]*Complete stacks|said2[\s\S]*no samples")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(stop):
    with started("sleep", 600) as target, terminal() as screen:
        screen.start(SONDE, "top", "-p", target.pid)
        screen.wait_for("sonde top: ")
        os.kill(screen.foreground_pid(), stop)
        assert screen.wait_for_shell() == 0 and screen.is_restored()
