"""Probes reach the target's libraries, programs and children, and no other process."""

import json
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import TIMEOUT, run, sonde, wait_until
from uprobes import (CALLS, ORDERS, attached, build_library, files_with_breakpoints, links_of,
                     order, taking_orders)

COUNT = ["ltrace", "-c", "--json"]
COUNT_PLUGIN = [*COUNT, "-L", "-x", "plugin_work"]
PLUGIN = "volatile int worked; int plugin_work(void) { return ++worked; }"
WORKS_AT_LOAD = PLUGIN + "__attribute__((constructor)) static void early(void) { plugin_work(); }"


def result():
    calls, lost = Counter(), Counter()
    for line in map(json.loads, Path("out").read_text().splitlines()):
        if line["type"] == "summary":
            calls[line["name"].split("@")[0]] += line["calls"]
        elif line["type"] == "lost":
            lost[line["reason"]] += line["count"]
    return calls, lost


def finish(tracer):
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait(TIMEOUT) == 0, tracer.stderr.read()
    return result()


def order_and_await_probes(target, tracer, line, links=1):
    before = links_of(tracer.pid)
    pid = order(target, line)
    wait_until(lambda: len(links_of(tracer.pid) - before) >= links)
    return pid


# Libraries


@pytest.mark.parametrize("way", ["runpath", "rpath", "library-path", "preload", "indirect"])
def test_a_command_has_probes_in_its_libraries_before_they_run(way):
    library = build_library("lib/libwork.so", WORKS_AT_LOAD)
    build_library("lib/libouter.so", "", "-Llib", "-Wl,--no-as-needed,-rpath,${ORIGIN}", "-lwork")
    flags, environment = {
        "runpath": (["-lwork", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"], {}),
        "rpath": (["-lwork", "-Wl,--disable-new-dtags,-rpath,/none:$ORIGIN/lib"], {}),
        "library-path": (["-lwork"], {"LD_LIBRARY_PATH": str(library.parent)}),
        "preload": ([], {"LD_PRELOAD": str(library)}),
        "indirect": (["-louter", "-Wl,-rpath,$ORIGIN/lib"], {}),
    }[way]
    run("gcc", "-o", "app", "-xc", "-", "-Llib", "-Wl,--no-as-needed", *flags,
        input="int main(void) { return 0; }")
    sonde(*COUNT_PLUGIN, "-o", "out", "./app", env={**os.environ, **environment})
    assert result() == ({"plugin_work": 1}, {})


def test_the_c_library_is_found_through_the_loaders_cache():
    sonde(*COUNT, "-L", "-x", "getppid", "-o", "out", ORDERS, input="calls\n")
    assert result() == ({"getppid": CALLS}, {})


def test_a_running_process_has_probes_in_a_library_that_is_deleted():
    with taking_orders() as target:
        order(target, f"load {build_library('plugin.so', PLUGIN)}")
        os.remove("plugin.so")
        with attached(*COUNT_PLUGIN, "-p", target.pid) as tracer:
            order(target, "calls")
            assert finish(tracer) == ({"plugin_work": CALLS}, {})


def test_dlopen_is_followed_and_said_to_be_late_only_the_first_time():
    plugin = build_library("plugin.so", PLUGIN)
    with taking_orders() as target, attached(*COUNT_PLUGIN, "-p", target.pid) as tracer:
        order_and_await_probes(target, tracer, f"load {plugin}")
        for line in "calls", "unload", f"load {plugin}", "calls":
            order(target, line)
        calls, lost = finish(tracer)
    assert calls == {"plugin_work": 2 * CALLS}
    assert lost.pop("late-time") > 0 and lost == {"late-libraries": 1}


def test_a_library_that_comes_and_goes_is_never_missed_in_silence():
    plugin = build_library("plugin.so", PLUGIN)
    sonde(*COUNT_PLUGIN, "-o", "out", ORDERS, input=f"load {plugin}\ncalls\nunload\n")
    assert result()[1]["late-libraries"] == 1


def test_a_library_that_cannot_be_probed_costs_a_warning():
    relocated = PLUGIN + 'asm(".text; .quad worked");'
    with taking_orders() as target:
        order(target, f"load {build_library('plugin.so', relocated, '-Wl,-z,notext')}")
        with attached(*COUNT, "-x", "plugin_work", "-p", target.pid) as tracer:
            order(target, "calls")
            calls, lost = finish(tracer)
            assert "text relocations" in tracer.stderr.read()
    assert calls["getppid"] == CALLS and lost == {"files": 1}


# Programs and children


@pytest.mark.parametrize("how", ["exec", "thread-exec"])
def test_an_exec_of_another_program_is_followed(how):
    with taking_orders() as target, attached(*COUNT, "-p", target.pid) as tracer:
        order_and_await_probes(target, tracer, f"{how} {shutil.copy(ORDERS, './copy')}",
                               len(links_of(tracer.pid)))
        order(target, "calls")
        assert finish(tracer)[0]["getppid"] == CALLS


@pytest.mark.vm
def test_a_child_is_followed_and_said_to_be_late():
    with taking_orders() as target, attached(*COUNT, "-f", "-p", target.pid) as tracer:
        order_and_await_probes(target, tracer, "fork", len(links_of(tracer.pid)))
        for line in "calls", "exit", "calls":
            order(target, line)
        calls, lost = finish(tracer)
    assert calls["getppid"] == 2 * CALLS
    assert lost.pop("late-time") > 0 and lost == {"late-processes": 1}


def test_a_fork_storm_is_counted_and_its_links_go():
    with taking_orders() as target, attached(*COUNT, "-f", "-p", target.pid) as tracer:
        links = links_of(tracer.pid)
        order(target, "storm")
        wait_until(lambda: links_of(tracer.pid) == links)
        calls, lost = finish(tracer)
    assert calls["fork"] == 1000 == lost["late-processes"] + lost["crowded-out"]


def test_a_tree_takes_present_descendants():
    with taking_orders() as target:
        child = order(target, "fork")
        with attached(*COUNT, "--tree", "-p", target.pid) as tracer:
            assert order(target, "calls") == child
            calls, lost = finish(tracer)
    assert calls["getppid"] == CALLS and not lost


@pytest.mark.vm
@pytest.mark.vm_only
def test_comm_takes_a_later_process():
    with taking_orders() as other, attached(*COUNT, "-p", other.pid) as tracer:
        links = len(links_of(tracer.pid))
    os.remove("out")
    with (attached(*COUNT, "--comm", "latecomer") as tracer,
          taking_orders(shutil.copy(ORDERS, "./latecomer")) as target):
        wait_until(lambda: len(links_of(tracer.pid)) == links)
        order(target, "calls")
        calls, lost = finish(tracer)
    assert calls["getppid"] == CALLS and lost["late-processes"] == 1


# Everyone else


def test_a_child_that_is_not_followed_sheds_its_breakpoints():
    with taking_orders() as target, attached(*COUNT, "-x", "getppid", "-p", target.pid) as tracer:
        probed = files_with_breakpoints(target.pid)
        assert probed == {"follow_orders", "libc.so.6"}
        child = order(target, "fork")
        order(target, "calls")
        wait_until(lambda: not files_with_breakpoints(child))
        assert files_with_breakpoints(target.pid) == probed
        order(target, "exit")
        order(target, "calls")
        assert finish(tracer)[0]["getppid"] == 2 * CALLS  # at the call and at the entry


def test_unrelated_processes_get_no_breakpoint_in_a_shared_library():
    with (taking_orders() as target, taking_orders() as bystander,
          attached(*COUNT, "-f", "-x", "getppid", "-p", target.pid) as tracer,
          taking_orders() as latecomer):
        order_and_await_probes(target, tracer, "fork")
        assert "libc.so.6" in files_with_breakpoints(target.pid)
        for pid in bystander.pid, latecomer.pid, os.getpid():
            assert not files_with_breakpoints(pid)
