"""`--all` and file ownership behind the real tmux, sshd and sudo, which only the VM may host."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import NOBODY, SONDE, TIMEOUT, run, started, wait_until

pytestmark = [pytest.mark.vm, pytest.mark.vm_only]

# Whatever passes the output on must write it, so any write but a mark's is feedback.
WRITES = "write,writev,sendto,sendmsg"
TRACE = [str(SONDE), "strace", "--all", "-e", WRITES]
ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "xterm", "SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"}
SSH_PORT = 2222


@contextlib.contextmanager
def mounted_over(target, source):
    run("mount", "--bind", source, target)
    try:
        yield
    finally:
        run("umount", target)


@pytest.fixture
def sudo():
    """Lets nobody use sudo, and gives the words that do so."""
    rules = Path("sudoers")
    rules.write_text("Defaults use_pty, !pam_acct_mgmt\nnobody ALL=(ALL) NOPASSWD: ALL\n")
    with mounted_over("/etc/sudoers", rules):
        yield ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "sudo", "-n"]


@pytest.fixture
def ssh():
    """Starts a server on loopback, and gives the words that log in to it."""
    here = Path.cwd()
    for key in "host", "user":
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    Path("known").write_text(f"[127.0.0.1]:{SSH_PORT} {Path('host.pub').read_text()}")
    Path("config").write_text(
        f"ListenAddress 127.0.0.1:{SSH_PORT}\nHostKey {here}/host\nPidFile {here}/listening\n"
        f"AuthorizedKeysFile {here}/user.pub\nStrictModes no\nUsePAM yes\nPrintLastLog no\n"
        "KexAlgorithms curve25519-sha256\nAuthenticationMethods publickey\n")
    Path("pam").write_text("".join(f"{step} required pam_permit.so\n"
                                   for step in ("auth", "account", "session")))
    Path("/run/sshd").mkdir(exist_ok=True)
    with (mounted_over("/etc/pam.d/sshd", "pam"),
          started("/usr/sbin/sshd", "-D", "-f", "config") as sshd):
        wait_until(lambda: Path("listening").exists() or sshd.poll() is not None)
        yield ["ssh", "-F", "none", "-i", "user", "-o", "UserKnownHostsFile=known",
               "-p", str(SSH_PORT), "root@127.0.0.1"]


class Screen:
    def __init__(self, master):
        self.master = master
        self.text = ""

    def read_until(self, pattern):
        while not (found := re.search(pattern, self.text, re.S)):
            assert select.select([self.master], [], [], TIMEOUT)[0], self.text
            try:
                self.text += os.read(self.master, 65536).decode(errors="replace")
            except OSError:  # a pty ends with EIO
                pytest.fail(f"the command ended early: {self.text}")
        return found


def assert_no_feedback(command, carriers):
    """Runs a command that starts TRACE, on a terminal whose master side this process holds."""
    master, slave = pty.openpty()
    screen = Screen(master)
    run("stty", "cols", "250", "rows", "100", stdin=slave)
    with started("setsid", "--ctty", *command, stdin=slave, stdout=slave, stderr=slave,
                 env=ENVIRONMENT) as process:
        os.close(slave)
        left_out = screen.read_until(r"leaving out[^\n]*\(sonde\)[^\n]*\n")[0]
        tracer = int(re.search(r"(\d+) \(sonde\)", left_out)[1])
        try:
            # Passing on the first line would show up before the second.
            for mark in "first", "second":
                run("echo", mark, stdout=subprocess.DEVNULL)
                screen.read_until(rf'write\(1, "{mark}')
        finally:
            os.kill(tracer, signal.SIGINT)
        with contextlib.suppress(OSError):
            while os.read(master, 65536):
                pass
        process.wait(TIMEOUT)
    os.close(master)
    between = screen.text[screen.text.index('write(1, "first'):screen.text.index('"second')]
    assert not re.search(rf'({WRITES.replace(",", "|")})\((?!1, ("first|$))', between), between
    assert set(re.findall(r"\d+ \((\w+)", left_out)) >= carriers


@pytest.mark.either_kernel
def test_all_in_tmux_over_ssh_through_sudo(ssh, sudo):
    tmux = ["env", "SHELL=/bin/sh", "tmux", "-f", "/dev/null", "-S", f"{Path.cwd()}/tmux",
            "new-session", *sudo, *TRACE]
    assert_no_feedback([*ssh, "-t", shlex.join(tmux)], {"sudo", "tmux", "sshd", "ssh"})


@pytest.mark.either_kernel
def test_all_over_ssh_into_a_pipe(ssh):
    login = shlex.join([*ssh, shlex.join(TRACE) + " 2>&1"])
    assert_no_feedback(["sh", "-c", f"{login} 2>/dev/null | cat"], {"sshd", "ssh", "cat"})


@pytest.mark.parametrize("flag", ["-o", "--save"])
@pytest.mark.either_kernel
def test_a_file_made_through_sudo_belongs_to_its_user(sudo, flag):
    run(*sudo, SONDE, "strace", "-e", "execve", flag, "file", "true")
    status = Path("file").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (NOBODY, NOBODY, 0o600)
    assert status.st_size
