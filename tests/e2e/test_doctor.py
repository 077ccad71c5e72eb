import json

import pytest

from harness import SONDE, VM, run, sonde, sonde_unprivileged


def features(result):
    return {entry["name"]: entry for entry in map(json.loads, result.stdout.splitlines())}


@pytest.mark.vm
def test_finds_what_the_commands_need():
    found = features(sonde("doctor", "--json"))
    missing = {name for name, entry in found.items() if entry["status"] != "ok"}
    assert missing <= {"cycles", "uprobe-multi"}
    assert all(found[name]["remedy"] for name in missing)
    if VM:
        assert ("uprobe-multi" in missing) == (VM == "6.1")


def test_agrees_with_perf_on_cycles():
    has_cycles = "<not supported>" not in run("perf", "stat", "-e", "cycles", "true").stderr
    assert (features(sonde("doctor", "--json"))["cycles"]["status"] == "ok") == has_cycles


def test_without_privilege_names_the_remedy_and_guesses_nothing():
    lines = sonde_unprivileged("doctor", status=1).stdout.splitlines()
    assert lines[0].startswith("missing") and "sudo" in lines[2]
    assert "unchecked Uprobes" in lines


def test_without_btf_names_the_kernel_option():
    hide_btf = 'mount -t tmpfs none /sys/kernel/btf && exec "$0" doctor --json'
    found = features(run("unshare", "--mount", "sh", "-c", hide_btf, SONDE, status=1))
    assert "CONFIG_DEBUG_INFO_BTF" in found["btf"]["remedy"]
