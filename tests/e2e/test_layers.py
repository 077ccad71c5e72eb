"""tools/check-layers, run on small source trees."""

import subprocess
from pathlib import Path

import pytest

CHECK_LAYERS = Path(__file__).resolve().parents[2] / "tools" / "check-layers"


def check_layers(root):
    return subprocess.run([CHECK_LAYERS, root], capture_output=True, text=True)


def check_tree(root, files):
    (root / "user").mkdir()
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return check_layers(root)


def test_accepts_a_tree_that_keeps_the_rules(tmp_path):
    result = check_tree(tmp_path, {
        "user/main.c": '#include "cmd/commands.h"\n#include "agent/agent.h"\n',
        "user/base/log.c": '#include <sys/types.h>\n#include "base/log.h"\n'
                           '#include "sonde/record.h"\n',
        "user/elf/binary.c": '#include <elf.h>\n#include "base/log.h"\n',
        "user/decode/families/file.c": '#include "decode/table.h"\n#include "emit/emit.h"\n',
        "user/probe/count.c": '#include <bpf/libbpf.h>\n#include "count.skel.h"\n',
        "user/arch/x86_64/registers.c": "#ifdef __x86_64__\n#endif\n",
        "user/os/process.c": '/* Not __x86_64__ alone.\n#include "cmd/a.h"\n*/ // __aarch64__\n',
        "bpf/count.bpf.c": '#include "vmlinux.h"\n#include <bpf/bpf_helpers.h>\n',
        "include/sonde/record.h": '#include <linux/types.h>\n#include "sonde/limits.h"\n',
        "vmlinux/vmlinux.h": "#ifdef __TARGET_ARCH_x86\n#endif\n",
    })
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, line, reason", [
    ("user/base/a.c", '#include "os/process.h"', "not in a lower layer"),
    ("user/emit/a.h", '#include "os/process.h"', "not in a lower layer"),
    ("user/elf/a.c", "#  include <sym/frames.h>", "not in a lower layer"),
    ("user/decode/families/a.def", '#include "run/run.h"', "not in a lower layer"),
    ("user/cmd/a.c", '#include "misc/a.h"', "names no folder"),
    ("user/cmd/a.c", '#include "a.h"', "names no folder"),
    ("user/base/a.c", '#include "base/../cmd/a.h"', "'..'"),
    ("bpf/a.bpf.c", '#include "../user/base/log.h"', "'..'"),
    ("user/run/a.c", "#include <bpf/libbpf.h>", "only user/probe/"),
    ("user/main.c", '#include "count.skel.h"', "only user/probe/"),
    ("bpf/a.bpf.c", "#include <bpf/libbpf.h>", "only user/probe/"),
    ("include/sonde/a.h", "#include <bpf/bpf_helpers.h>", "only user/probe/"),
    ("include/sonde/a.h", "#include <stdint.h>", "neither libc nor user/"),
    ("include/sonde/a.h", '#include "base/log.h"', "neither libc nor user/"),
    ("user/os/a.c", "#ifdef __x86_64__", "__x86_64__ belongs in"),
    ("bpf/lib/a.h", "#if defined(__TARGET_ARCH_arm64)", "__TARGET_ARCH_arm64 belongs in"),
    ("include/sonde/a.h", "#elif __aarch64__", "__aarch64__ belongs in"),
])
def test_names_the_line_and_the_reason(tmp_path, name, line, reason):
    result = check_tree(tmp_path, {name: f"/* Two\n * lines. */\n{line}\n"})
    assert result.returncode == 1
    [fault] = result.stderr.splitlines()
    assert fault.startswith(f"{name}:3: ")
    assert reason in fault


@pytest.mark.parametrize("name", ["user/misc/a.c", "user/stray.c"])
def test_rejects_a_file_without_a_layer(tmp_path, name):
    result = check_tree(tmp_path, {name: '#include "base/log.h"\n'})
    assert result.returncode == 1
    assert result.stderr.startswith(f"{name}:1: ")
    assert "has no layer" in result.stderr


def test_a_string_does_not_open_a_comment(tmp_path):
    text = 'const char *glob = "/*";\n#include "cmd/a.h"\n/* The end. */\n'
    result = check_tree(tmp_path, {"user/base/a.c": text})
    assert result.stderr.startswith("user/base/a.c:2: ")


def test_reports_every_fault(tmp_path):
    text = '#include "cmd/a.h"\n#include "tui/a.h"\n'
    result = check_tree(tmp_path, {"user/base/a.c": text, "user/os/b.c": text})
    places = [fault.split(": ")[0] for fault in result.stderr.splitlines()]
    assert places == ["user/base/a.c:1", "user/base/a.c:2", "user/os/b.c:1", "user/os/b.c:2"]


def test_rejects_a_root_without_sources(tmp_path):
    result = check_layers(tmp_path)
    assert result.returncode == 2
    assert "no user/ folder" in result.stderr
