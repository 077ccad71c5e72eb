"""`sonde strace -c`: counts are exact."""

import re

import pytest

from harness import VM, program, run, sonde
from traces import counts


def test_counts_equal_straces_on_tar():
    command = ["tar", "cf", "out.tar", "-C", "/usr/include", "linux/netfilter", "missing"]
    run(*command, status=2)
    expected = counts(run("strace", "-c", *command, status=2).stderr)
    assert expected["read"][0] > 50 and any(errors for _, errors in expected.values())
    assert counts(sonde("strace", "-c", *command, status=2).stderr) == expected


@pytest.mark.vm
def test_counts_eight_threads_on_one_cpu():
    each = 4_000 if VM else 500_000
    result = sonde("strace", "-cf", program("byte_loop"), each, 8)
    startup = counts(run("strace", "-cf", program("byte_loop"), 0, 8).stderr)
    assert "lost" not in result.stderr
    for name in "read", "write":
        assert counts(result.stderr)[name] == (startup[name][0] + 8 * each // 2, 0)


@pytest.mark.vm
def test_counts_the_first_call_of_each_child():
    actual = counts(sonde("strace", "-cf", program("fork_many"), 300).stderr)
    assert actual["getppid"] == actual["clone"] == (300, 0)
    assert actual["wait4"] == (301, 1)


def test_traces_the_first_call_of_each_child():
    assert sonde("strace", "-f", program("fork_many"), 300).stderr.count("getppid()") == 300


def test_table_has_straces_layout():
    def layout(table):
        lines = table.splitlines()
        return lines[:2], lines[-2], sorted(len(line) for line in lines)

    command = ["strace", "-c", "true"]
    assert layout(sonde(*command).stderr) == layout(run(*command).stderr)


def test_time_is_wall_time():
    table = sonde("strace", "-c", "-e", "clock_nanosleep", "sleep", "0.2").stderr
    assert counts(table) == {"clock_nanosleep": (1, 0)}
    assert float(re.search(r"100\.00 +([\d.]+)", table)[1]) >= 0.2
