"""Netlink headers, named by the protocol of their socket."""

import re
from pathlib import Path

import pytest

from harness import program, run
from traces import TOOLS, differences

GETADDRINFO = "import socket; socket.getaddrinfo(None, 80, flags=socket.AI_ADDRCONFIG)"


def traced(*command):
    """Each tool shares a new network namespace with the command, which has only loopback."""
    for name, tool in TOOLS.items():
        run("unshare", "-n", *tool, "-o", name, "-e", "sendto,recvfrom,sendmsg,recvmsg", *command,
            status=None)
    return Path("strace").read_text(), Path("sonde").read_text()


def test_types_and_flags_are_straces():
    expected, actual = (text.splitlines() for text in traced(program("netlink_types")))
    assert any("RTM_GETLINK, nlmsg_flags=NLM_F_REQUEST|NLM_F_DUMP" in line for line in actual)
    if actual != expected:
        pytest.fail(differences(expected, actual), pytrace=False)


@pytest.mark.parametrize("command, wanted", [
    (["ip", "addr"], "RTM_NEWLINK"),
    (["ip", "link", "show", "dev", "absent"], "-ENODEV"),
    (["/usr/bin/python3", "-I", "-c", GETADDRINFO], "RTM_GETADDR"),
])
def test_a_packaged_programs_headers_are_straces(command, wanted):
    expected, actual = (re.findall(r"nlmsg_len=\d+, nlmsg_type=\w+, nlmsg_flags=[\w|]+|error=-\w+",
                                   text) for text in traced(*command))
    assert any(wanted in header for header in actual)
    assert actual == expected
