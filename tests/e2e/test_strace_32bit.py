"""A real 32-bit program. tests/programs/syscalls/compat.c makes every i386 call by number."""

import re

import pytest

from harness import program
from traces import differences, traced_by_both


def names(lines):
    return [re.match(r"\w+|\+\+\+", line)[0] for line in lines]


def after_mark(lines):
    return lines[lines.index("close(-1001) = -1 EBADF (Bad file descriptor)"):]


def test_names_and_scalar_arguments_are_straces():
    expected, actual = traced_by_both(program("calls_32bit"))
    assert names(actual) == names(expected)
    assert {"_llseek", "mmap2", "fchown32", "socketpair", "semget"} <= set(names(actual))
    assert actual[-1] == "+++ exited with 0 +++"
    if difference := differences(after_mark(expected), after_mark(actual)):
        pytest.fail(difference, pytrace=False)
