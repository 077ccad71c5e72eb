"""The shipped unit under the real systemd, as process 1 of namespaces in the test VM."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, SONDE, VM, program, run, started, wait_until
from profiles import folded, samples_in

pytestmark = [pytest.mark.vm, pytest.mark.vm_only, pytest.mark.either_kernel]

CGROUPS = Path("/sys/fs/cgroup")
AGENT, TARGET = "sonde-agent.service", "busy.service"

BOOT = """
for folder in /run /var/lib /usr/local/bin /etc/default; do mount -t tmpfs tmpfs $folder; done
cp "$0" "$1" /usr/local/bin
exec env container=sonde SYSTEMD_UNIT_PATH="$PWD/units" SYSTEMD_GENERATOR_PATH=/nonexistent \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nonexistent /lib/systemd/systemd --unit=basic.target
"""
BUSY = """
[Service]
Type=exec
User=nobody
ProtectSystem=strict
EnvironmentFile=/etc/default/busy
ExecStart=/usr/local/bin/descend deep $DEPTH 1000000
"""


class Systemd:
    def __init__(self, pid):
        self.pid, self.root = pid, Path(f"/proc/{pid}/root")

    def control(self, *arguments):
        return run("nsenter", "-t", self.pid, "-m", "-p", "systemctl", *arguments).stdout

    def metric(self, series):
        text = (self.root / "run/sonde/sonde.prom").read_text()
        return float(re.search(rf"^sonde_{re.escape(series)} (.*)$", text, re.M)[1])


def write_units():
    Path(f"units/{AGENT}.d").mkdir(parents=True)
    shutil.copy(ROOT / "tools" / AGENT, "units")
    # There is no journal.
    Path(f"units/{AGENT}.d/log.conf").write_text(
        f"[Service]\nStandardOutput=append:{os.getcwd()}/log\n")
    Path("units", TARGET).write_text(BUSY)
    for target in ["sysinit", "basic"]:
        Path(f"units/{target}.target").write_text("[Unit]\n")


def remove_cgroups():
    for top in [*CGROUPS.glob("init.scope"), *CGROUPS.glob("system.slice")]:
        wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text())
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)


@contextlib.contextmanager
def booted():
    assert VM
    write_units()
    with started("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", BOOT, SONDE,
                 program("descend"), stdin=subprocess.DEVNULL) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        wait_until(children.read_text)
        systemd = Systemd(int(children.read_text()))
        try:
            wait_until((systemd.root / "run/systemd/private").exists)
            yield systemd
        finally:
            parent.kill()
            remove_cgroups()


def members(unit):
    return (CGROUPS / "system.slice" / unit / "cgroup.procs").read_text().split()


def wait_for_sampling():
    def is_sampling():
        assert members(AGENT), Path("log").read_text()
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return any(name.read_text() == "sonde-store\n" for pid in members(AGENT)
                       for name in Path(f"/proc/{pid}/task").glob("*/comm"))
    wait_until(is_sampling)


def let_target_work():
    def used_ns():
        return int(Path(f"/proc/{members(TARGET)[0]}/schedstat").read_text().split()[0])
    before = used_ns()
    wait_until(lambda: used_ns() > before + 10 ** 9)
    # Under emulation, a busy CPU slows the other.
    os.kill(int(members(TARGET)[0]), signal.SIGSTOP)


def test_the_unit_samples_through_restarts_and_stores_its_open_window():
    """The first window never comes due, so only the restart can have stored it."""
    with booted() as systemd:
        def start_target(depth):
            (systemd.root / "etc/default/busy").write_text(f"DEPTH={depth}\n")
            systemd.control("restart", TARGET)

        def start_agent(options):
            (systemd.root / "etc/default/sonde-agent").write_text(
                f"SONDE_OPTIONS={options}\n")
            systemd.control("restart", AGENT)
            wait_for_sampling()

        start_agent("--interval 1h")
        start_target(1)
        assert (CGROUPS / "system.slice" / AGENT / "memory.max").read_text() == f"{512 << 20}\n"
        confined = Path("/proc", members(AGENT)[0])
        assert "Seccomp:\t2" in (confined / "status").read_text()
        assert os.statvfs(confined / "root/usr/local/bin").f_flag & os.ST_RDONLY
        let_target_work()

        start_agent("--interval 2s --unit busy")
        start_target(3)
        wait_until(lambda: systemd.metric('lost_total{reason="late-sampling"}'))
        let_target_work()
        systemd.control("stop", AGENT, TARGET)

        assert systemd.control("show", "-P", "Result", AGENT) == "success\n"
        assert systemd.metric("store_windows") == 1 + systemd.metric("windows_total")
        assert systemd.metric('samples_total{track="cpu"}') > 5
        shutil.copytree(systemd.root / "var/lib/sonde", "store")
    stacks = folded("--store", "store", "--unit", TARGET)
    for depth in 1, 3:
        assert samples_in(stacks, "_start", "__libc_start_main", "__libc_start_call_main", "main",
                          *["deep"] * depth, "leaf") > 5, stacks
    assert "cannot" not in Path("log").read_text()
