"""Runs commands in a terminal of tmux's, on a private socket, and reads its screen."""

import contextlib
import os
import re
import shlex
import tempfile
import time
from pathlib import Path

from harness import TIMEOUT, run, wait_until

PROMPT = "ready>"


class Terminal:
    """An interactive shell, so that job control works and what a program leaves can be seen."""

    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments, **options).stdout

    def keys(self, *names):
        """Presses keys by tmux's names, such as Enter, Down, C-z or q."""
        self.tmux("send-keys", "--", *names)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def start(self, *command):
        """Types a command on a cleared screen."""
        self.type(r"printf '\033[H\033[2J'; " + shlex.join(str(word) for word in command) + "\n")

    def screen(self, styles=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if styles else []))

    def wait_for(self, wanted, styles=False):
        """Returns the screen once it matches a regular expression or satisfies a function."""
        matches = wanted if callable(wanted) else re.compile(wanted, re.MULTILINE).search
        deadline = time.monotonic() + TIMEOUT
        while not matches(screen := self.screen(styles)):
            assert time.monotonic() < deadline, f"{wanted} never matched:\n{screen}"
            time.sleep(0.01)
        return screen

    def variable(self, name):
        """One of tmux's format variables, such as alternate_on or pane_title."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").rstrip("\n")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def foreground_pid(self):
        """The leader of the job that has the terminal."""
        stat = Path(f"/proc/{self.variable('pane_pid')}/stat").read_text()
        return int(stat.rsplit(")", 1)[1].split()[5])

    def wait_for_shell(self):
        """Waits until the job has ended or stopped, and returns its status as the shell has it."""
        shell = int(self.variable("pane_pid"))
        wait_until(lambda: self.foreground_pid() == shell)
        mark = f"status-{time.monotonic_ns()}"
        self.type(f"echo {mark}=$?\n")
        return int(re.search(rf"{mark}=(\d+)", self.wait_for(rf"{mark}=\d+"))[1])

    def is_restored(self):
        """Whether the first screen, the cursor, echo and line editing are back."""
        modes = run("stty", "-a", "-F", self.variable("pane_tty")).stdout.split()
        return ({"echo", "icanon", "icrnl"} <= set(modes) and self.variable("alternate_on") == "0"
                and self.variable("cursor_flag") == "1")


@contextlib.contextmanager
def terminal(columns=120, rows=30):
    """A shell in the current directory. dash leaves the terminal's modes as a job left them."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("TMUX", "NO_COLOR", "LINES", "COLUMNS", "ENV")}
    with tempfile.TemporaryDirectory() as directory:
        opened = Terminal(f"{directory}/tmux")
        opened.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", os.getcwd(), "env",
                    f"PS1={PROMPT} ", "dash", "-i", env={**environment, "LC_ALL": "C.UTF-8"})
        try:
            opened.wait_for(PROMPT)
            yield opened
        finally:
            opened.tmux("kill-server", status=None)
