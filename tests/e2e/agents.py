"""Runs `sonde agent` in the background."""

import contextlib
import signal
from pathlib import Path

from harness import SONDE, TIMEOUT, started, wait_until

STORE = "store"


class Agent:
    """Its messages go to a file, so that they can be read while it runs."""

    def __init__(self, process, log):
        self.process, self.pid, self.log = process, process.pid, log

    @property
    def messages(self):
        return self.log.read_text()

    def wait_until(self, condition):
        """Fails at once if the agent ends."""
        def is_true():
            assert self.process.poll() is None, self.messages
            return condition()
        return wait_until(is_true)

    def is_sampling(self):
        """The thread that writes the store starts once the probes are attached."""
        for name in Path(f"/proc/{self.pid}/task").glob("*/comm"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if name.read_text() == "sonde-store\n":
                    return True
        return False

    def stop(self, how=signal.SIGTERM, status=0):
        self.process.send_signal(how)
        assert self.process.wait(TIMEOUT) == status, self.messages


@contextlib.contextmanager
def agent(*arguments, store=STORE, interval="200ms", prefix=(), **options):
    """Yields once it samples. Unless the block has ended it, SIGTERM must end it with status 0."""
    log = Path(f"agent-{len(list(Path().glob('agent-*.log')))}.log").absolute()
    with log.open("w") as messages, started(
            *prefix, SONDE, "agent", "--store", store, "--interval", interval, *arguments,
            stderr=messages, **options) as process:
        running = Agent(process, log)
        running.wait_until(running.is_sampling)
        yield running
        if process.returncode is None:
            running.stop()
