"""`sonde agent --push`, against the receiver of pyroscope.py."""

import base64
import contextlib
import functools
import json
import os
import re
import signal
import socket
import time
from collections import Counter
from pathlib import Path

import pytest

import agents
from agents import STORE
from harness import BUILD, assert_one_line, run, sonde, started, wait_until
from pyroscope import HANG, PATH, TAKE_AND_HANG, Answer, Receiver
from recordings import SECOND, Recording

PASSWORD = "Zq7-wombat-Xk9"
BASIC = "Basic " + base64.b64encode(f"1234:{PASSWORD}".encode()).decode()
# Its name ends in the middle of a character. It both runs and waits.
WORK = r"""
printf 'caf\303' > /proc/self/comm
echo ready
while :; do for ((i = 0; i < 5000; i++)); do :; done; read -t 0.01; done
"""
SENT = 'push_windows_total{outcome="sent"}'
UNUSED = "http://127.0.0.1:1"

agent = functools.partial(agents.agent, interval="100ms")


@pytest.fixture(autouse=True)
def without_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def target():
    with started("bash", "-c", WORK, stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        yield ["-F", 499, "-p", process.pid]


def make_certificate(name, address):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}", "-out", f"{name}.pem",
        "-keyout", "key")
    Path(f"{name}.both").write_text(Path(f"{name}.pem").read_text() + Path("key").read_text())
    return f"{name}.both"


def stored_samples():
    return json.loads(sonde("report", "--store", STORE, "--json").stdout.splitlines()[0])["samples"]


def metric(name):
    rows = (line.split() for line in Path("health.prom").read_text().splitlines())
    return sum(float(row[-1]) for row in rows if row[0].startswith("sonde_" + name))


def children(pid):
    pids = run("pgrep", "-P", pid, "-x", "sonde-push", status=None).stdout.split()
    return [each for child in pids for each in [int(child), *children(child)]]


def is_gone(pid):
    return run("ps", "-o", "stat=", "-p", pid, status=None).stdout[:1] in ("", "Z")


def drain(receiver, *arguments):
    """Runs an agent that has nothing to sample, until the store's samples have arrived."""
    expected = stored_samples()
    with started("sleep", "600") as idle:
        wait_until(lambda: "S (sleeping)" in Path(f"/proc/{idle.pid}/status").read_text())
        with agent("-p", idle.pid, "--push", receiver.url, *arguments) as running:
            running.wait_until(lambda: receiver.total() >= expected)
    assert receiver.total() == expected > 0


def test_every_sample_arrives_once_through_refusals_and_restarts(target):
    flags = ["--tenant", "team-a", "--label", "region=zürich", "--label", "service_name=shop"]
    with Receiver(tenant="team-a") as receiver:
        receiver.script = [Answer(429, headers={"Retry-After": 1}), None, Answer(503), None,
                           TAKE_AND_HANG]
        with agent(*target, "--push", receiver.url, "--push-timeout", "300ms", *flags,
                   "--metrics", "health.prom") as running:
            running.wait_until(lambda: receiver.repeats and metric("push_failures") >= 3
                               and metric(SENT))
            receiver.stop()
            failures = metric("push_failures")
            running.wait_until(lambda: metric("push_failures") > failures)
            pushers = children(running.pid)
            running.stop(signal.SIGKILL, -signal.SIGKILL)
        assert len(pushers) == 2
        wait_until(lambda: all(map(is_gone, pushers)))
        assert running.messages.count("the windows wait in the store")

        first, second = receiver.requests[:2]
        before = len(receiver.requests)
        assert second.body == first.body and second.time - first.time >= 1
        receiver.start()
        drain(receiver, *flags)
        assert first.body not in [request.body for request in receiver.requests[before:]]
        for profile in receiver.profiles:
            assert profile.labels == {"__name__": "process_cpu", "service_name": "shop",
                                      "region": "zürich", "hostname": socket.gethostname()}
            assert profile.sample_labels <= {(), (("stack", "incomplete"),)}
            assert "PeriodType: cpu nanoseconds" in profile.listing
        assert any("execute_command" in profile.listing for profile in receiver.profiles)


def test_each_track_is_a_series_and_a_dead_sender_is_replaced(target):
    with Receiver() as receiver, agent(*target, "--collect", "cpu,off-cpu,syscalls", "--push",
                                       receiver.url + "/prefix/") as running:
        running.wait_until(lambda: receiver.total() and receiver.total("syscalls")
                           and receiver.total("off_cpu", "off_cpu/nanoseconds"))
        for pid in children(running.pid):
            for fd in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    assert not re.search(r"bpf|perf_event|/lock$", os.readlink(fd))
            assert "anon_inode" not in Path(f"/proc/{pid}/maps").read_text()
        assert "libcurl" not in Path(f"/proc/{running.pid}/maps").read_text()
        os.kill(children(running.pid)[1], signal.SIGKILL)
        running.wait_until(lambda: "another will carry on" in running.messages)
        before = len(receiver.profiles)
        running.wait_until(lambda: len(receiver.profiles) > before + 3)
        os.kill(children(running.pid)[0], signal.SIGKILL)
        running.wait_until(lambda: "both processes that push have died" in running.messages)
        running.stop(signal.SIGKILL, -signal.SIGKILL)
    assert {request.path for request in receiver.requests} == {"/prefix" + PATH}
    assert all(profile.sample_labels == {()} for profile in receiver.profiles
               if profile.labels["__name__"] == "syscalls")


def test_a_new_sender_writes_through_no_link_to_the_store(target):
    with Receiver() as receiver, agent(*target, "--push", receiver.url) as running:
        running.wait_until(receiver.total)
        os.rename(STORE, "elsewhere")
        os.symlink("elsewhere", STORE)
        os.remove("elsewhere/push-position")
        os.kill(children(running.pid)[1], signal.SIGKILL)
        running.wait_until(lambda: "through a symbolic link" in running.messages)
        assert not Path("elsewhere/push-position").exists()


def test_sigterm_pushes_the_open_window():
    with Receiver() as receiver:
        with started("bash", "-c", WORK, stdin=-1, stdout=-1) as process:
            process.stdout.readline()
            with agent("-F", 499, "-p", process.pid, "--push", receiver.url, interval="1h",
                       start_new_session=True) as running:
                schedstat = Path(f"/proc/{process.pid}/schedstat")
                start = int(schedstat.read_text().split()[0])
                wait_until(lambda: int(schedstat.read_text().split()[0]) > start + 50_000_000)
                os.killpg(running.pid, signal.SIGTERM)
                assert running.process.wait() == 0
        wait_until(receiver.total)
        assert receiver.total() == stored_samples()


def store_window(recording, minutes_ago):
    start = time.time_ns() - minutes_ago * 60 * SECOND
    run(BUILD / "tests/helpers/write_store", STORE,
        input=f"{start} {start + SECOND} 0 {recording.write(cut=True)}\n")


def test_a_backlog_is_split_and_paced_and_what_is_too_old_is_counted():
    large = Recording().add([f"deep{depth}" for depth in range(1100)], count=7)
    large.add(["main"], 5, comm="worker", owner=("nginx", "/system.slice/web@2.service"))
    large.add(["main"], 6, owner=("job", f"/system.slice/docker-{'ab' * 32}.scope"))
    for number in range(17_000):
        large.add([f"outer{number // 100}", f"inner{number % 100}"])
    for number in range(2500):
        large.add([f"{number:01000}"], comm=b"caf\xc3")
    store_window(Recording().add(["too_old"]), 61)
    store_window(Recording().add(["too_new"]), -11)
    store_window(large, 50)
    Path(STORE, "push-position").write_text(" ".join(["0" * 20] * 3) + "\n")
    with Receiver() as receiver, started("sleep", "600") as idle:
        with agent("-p", idle.pid, "--push", receiver.url, "--metrics", "health.prom") as running:
            running.wait_until(lambda: metric(SENT))
    assert metric('push_windows_total{outcome="expired"}') == 2 and not metric("push_failures")
    assert running.messages.count("an hour back") == 1
    totals = Counter()
    for profile in receiver.profiles:
        totals[profile.labels["service_name"]] += profile.totals["samples/count"]
    assert (totals["app"], totals["caf\\xc3"]) == (17_007, 2500)
    assert (totals["web"], totals["abababababab"]) == (5, 6)


def test_a_silent_server_holds_up_neither_windows_nor_the_end(target):
    with Receiver() as receiver:
        receiver.always = HANG
        with agent(*target, "--push", receiver.url, "--push-timeout", "1h", "--metrics",
                   "health.prom") as running:
            running.wait_until(lambda: receiver.requests)
            windows = metric("windows_total")
            running.wait_until(lambda: metric("windows_total") > windows + 1)
        assert len(receiver.requests) == 1 and "has not answered" in running.messages


def test_a_token_passes_no_proxy_and_an_invalid_request_is_not_repeated(target, monkeypatch):
    Path("token").write_text(PASSWORD + "\n")
    with Receiver(authorization="Bearer " + PASSWORD) as receiver, Receiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        receiver.script = [Answer(400, "bad \x1b[2J%s%n\nsonde: forged")]
        with agent(*target, "--push", receiver.url, "--token-file", "token", "--metrics",
                   "health.prom") as running:
            running.wait_until(lambda: receiver.profiles)
    assert not proxy.requests
    assert [request.body for request in receiver.requests].count(receiver.requests[0].body) == 1
    assert "HTTP 400 bad \\x1b[2J%s%n;" in running.messages and "forged" not in running.messages
    assert metric("push_failures") == 1


def test_credentials_rotate_and_reach_only_the_verified_server(target):
    Path("secret").write_text("1234:old-one\n")
    with Receiver(make_certificate("ours", "127.0.0.1"), BASIC) as receiver, Receiver() as other:
        with agent(*target, "--debug", "--push", receiver.url, "--ca-file", "ours.pem",
                   "--credentials-file", "secret") as running:
            running.wait_until(lambda: len(receiver.requests) >= 2)
            with receiver.lock:
                Path("new").write_bytes(f"\ufeff1234:{PASSWORD}\r\n\r\n".encode())
                Path("new").rename("secret")
            running.wait_until(lambda: receiver.profiles)
            assert running.messages.count("HTTP 401") == 1
            receiver.script = [Answer(307, f"{BASIC} {PASSWORD}", {"Location": other.url + PATH})]
            running.wait_until(lambda: "no redirect is followed" in running.messages)
        assert not other.requests
        assert receiver.requests[0].body == receiver.requests[2].body
    written = b"".join(path.read_bytes() for path in Path(STORE).rglob("*") if path.is_file())
    for secret in (PASSWORD, "old-one", BASIC.split()[1]):
        assert secret not in running.messages and secret.encode() not in written


@pytest.mark.parametrize("address, flags", [("127.0.0.1", []),
                                            ("127.0.0.2", ["--ca-file", "theirs.pem"])])
def test_an_unverified_server_gets_nothing(target, address, flags):
    with Receiver(make_certificate("theirs", address)) as receiver:
        with agent(*target, "--push", receiver.url, *flags) as running:
            running.wait_until(lambda: "certificate" in running.messages)
        assert not receiver.requests


@pytest.mark.parametrize("flags, phrase", [
    (["--label", "a=b"], "no default"),
    (["--push", f"https://me:{PASSWORD}@127.0.0.1:1"], "--credentials-file"),
    (["--push", f"{UNUSED}/?token={PASSWORD}"], "--token-file"),
    (["--push", "127.0.0.1:1"], "http://"),
    (["--push", f"http://localhost:{PASSWORD}"], "malformed"),
    (["--push", UNUSED + "/a\r\nX: y"], "malformed"),
    # The file is missing, so even without this check nothing could be sent.
    (["--push", "http://localhost.invalid", "--token-file", "missing"], "unencrypted"),
    (["--push", UNUSED, "--ca-file", "x"], "without TLS"),
    (["--push", UNUSED, "--tenant", "a\r\nX: y"], "no valid id"),
    (["--push", UNUSED, "--label", "a-b=c"], "no valid key"),
    (["--push", UNUSED, "--label", "__name__=c"], "reserved"),
    (["--push", UNUSED, "--label", "a="], "KEY=VALUE"),
    (["--push", UNUSED, "--label", "a=\udcff"], "UTF-8"),
    (["--push", UNUSED, "--label", "a=" + "b" * 2049], "too long"),
    (["--push", UNUSED, "--label", "a=b", "--label", "a=c"], "twice"),
    (["--push", UNUSED, *(f"--label=a{number}=b" for number in range(21))], "at most 20"),
])
def test_bad_flags_are_refused_at_the_start(flags, phrase):
    result = sonde("agent", "--store", STORE, *flags, "true", status=2)
    assert_one_line(result, phrase)
    assert PASSWORD not in result.stderr


@pytest.mark.parametrize("content, phrase", [
    (None, "No such file"), (b"\n", "empty"), (PASSWORD.encode(), "no ':'"),
    (f"me:{PASSWORD}\nX: y\n".encode(), "more than one line"),
    (f"me:{PASSWORD}".encode("utf-16"), "UTF-16"),
])
def test_a_bad_credentials_file_is_refused_at_the_start(content, phrase):
    if content:
        Path(PASSWORD).write_bytes(content)
    result = sonde("agent", "--store", STORE, "--push", UNUSED, "--credentials-file", PASSWORD,
                   "touch", "ran", status=1)
    assert_one_line(result, phrase)
    assert PASSWORD not in result.stderr and not Path("ran").exists()
