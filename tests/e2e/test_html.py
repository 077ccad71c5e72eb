"""The HTML page, clicked and typed through in Chromium."""

import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import chromium
import recordings
from harness import sonde, wait_until
from recordings import BLOCKED, SECOND, START, Frame, Recording, jit, kernel, label

ROW = 18
SOURCE = "".join(f"statement_{line}();\n" for line in range(1, 41))


class Page:
    def __init__(self, path, **options):
        self.driver = chromium.open_page(path, **options)
        self.run = self.driver.execute_script

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(each => each.innerText.trim().replace(/\\s+/g, ' '))", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def functions(self):
        return self.texts("#functions td.name")

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def point(self, selector, share, y):
        """Moves the pointer a share of the way across an element."""
        left, top, width = self.run("const box = document.querySelector(arguments[0])"
                                    ".getBoundingClientRect(); return [box.x, box.y, box.width]",
                                    selector)
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(int(left + share * width), int(top + y))
        return actions

    def click_frame(self, share, depth):
        self.point("#flame-canvas", share, (depth + 0.5) * ROW).click().perform()
        return self.text("#frame")

    def focused(self):
        return self.run("return document.activeElement.id || document.activeElement.innerText")


def page_of(recording, **options):
    sonde("report", "-i", recording, "-o", "page.html")
    return Page("page.html", **options)


@pytest.fixture(autouse=True)
def quiet_console():
    yield
    assert chromium.complaints() == []


@pytest.fixture(scope="module")
def sample_page(tmp_path_factory):
    """From the left: app (main: compute 30%, then parse 50%), and worker 20%."""
    folder = tmp_path_factory.mktemp("html")
    source = folder / "parse.c"
    source.write_text(SOURCE)
    os.utime(source, (0, 0))
    recording = Recording().origin(command="sonde record app")
    recording.add(["main", Frame("parse", file=str(source), line=10)], count=400)
    recording.add(["main", Frame("parse", file=str(source), line=30), kernel("read")], count=100)
    recording.end_slice()
    recording.add(["main", Frame("compute", inlined=(("square", "gone.h", 4),))], count=300)
    recording.end_slice()
    recording.add(["serve", jit("compiled")], count=150, comm="worker", tid=101)
    recording.add(["parse"], count=50, comm="worker", tid=101, end=recordings.CHAIN_BROKE)
    recording.lose(7).write(folder / "sonde.data")
    sonde("report", "-i", folder / "sonde.data", "--format", "html", "-o", folder / "page.html")
    return folder / "page.html"


@pytest.fixture
def page(sample_page):
    return Page(sample_page)


def test_says_how_far_to_trust_it_and_may_load_nothing(page, sample_page):
    assert page.text("#summary").endswith("7 samples lost · 95.0% of stacks complete")
    assert page.text("#warnings").startswith("Lost 7 ")
    page.find("#summary").click()
    assert "Recorded by: sonde record app" in page.text("#header-lines")
    assert page.texts("#legend li") == ["Native", "Kernel [k]", "JIT [jit]", "Thread",
                                        "Incomplete stack", "Inlined", "Too narrow to draw"]
    assert page.click_frame(0.82, 2).startswith("[incomplete] 50 samples, 5.00%")
    assert "default-src 'none'" in page.find("meta[http-equiv]").get_attribute("content")
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", sample_page.read_text())


def test_a_click_zooms_and_inverting_puts_leaves_first(page):
    assert page.click_frame(0.5, 3) == "parse 500 samples, 50.00% · self 400 samples · app"
    assert page.click_frame(0.95, 4).startswith("read [k] 100 samples")
    assert page.text("#selected") == "1,000 samples · zoomed to 10.00%"
    assert page.text("#function-name") == "read [k]"
    page.click_frame(0.5, 0)
    assert page.text("#selected") == "1,000 samples"
    page.find("#invert").click()
    assert page.click_frame(0.3, 1).startswith("parse 450 samples")
    assert page.click_frame(0.5, 2).startswith("main 400 samples")


def test_search_counts_a_stack_once_and_narrows_the_table(page):
    page.press("/", "A")
    assert page.text("#matched") == "Matched 85.00% (850 samples)"
    page.press(Keys.BACKSPACE, "^co", Keys.TAB)
    assert page.text("#matched") == "Matched 0.00% (0 samples)"
    page.press(" ")
    assert page.text("#matched") == "Matched 45.00% (450 samples)"
    wait_until(lambda: page.functions() == ["compiled [jit]", "compute"])
    page.press("/", "(")
    assert page.text("#matched") == "Not a valid regular expression"


def test_thread_and_time_select_for_every_view(page):
    page.point("#tracks", 0.5, 20).click_and_hold().perform()
    page.point("#tracks", 0.9, 20).release().perform()
    assert page.text("#range").startswith("1.000 s to 3.000 s, in 2 slices")
    assert page.text("#selected") == "500 samples, 50.00% of the profile"
    assert page.texts("#thread option")[1:] == ["app 100 · 80.00%", "worker 101 · 20.00%"]
    page.find("#thread").send_keys(Keys.END)
    wait_until(lambda: page.functions() == ["compiled [jit]", "parse", "serve"])
    assert page.click_frame(0.5, 2).startswith("serve 150 samples, 75.00%")
    page.find("#reset").click()
    assert page.text("#selected") == "1,000 samples"


def test_the_table_sorts_and_shows_callers_callees_and_source(page, sample_page):
    assert page.texts("#functions tbody tr")[0] == "45.00% 55.00% parse app"
    assert page.texts("#callers li") == ["50.00% main", "5.00% [incomplete]"]
    assert page.texts("#callees li") == ["10.00% read [k]"]
    lines = page.texts("#source tbody tr")
    assert lines[3] == "40.00% 40.00% 10 statement_10();"
    assert lines[10] == "10.00% 30 statement_30();"
    assert len(lines) == 14 and "statement_20" not in sample_page.read_text()
    page.find("[data-key=total]").click()
    assert page.functions()[:2] == ["main", "parse"]
    page.find("[data-key=name]").click()
    page.find("[data-key=name]").click()
    assert page.functions()[0] == "square (inlined)"
    page.find("#functions tbody tr").click()
    assert page.text("#source p").startswith("gone.h: ")
    assert page.texts("#source tbody tr") == ["30.00% 30.00% 4"]
    page.find("#callers button").click()
    assert page.text("#function-name") == "compute"


def test_by_keyboard_alone(page):
    page.press(Keys.TAB * 7)
    assert page.focused() == "tracks"
    assert page.run("return getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.press(Keys.RIGHT)
    page.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT).key_up(Keys.SHIFT).perform()
    assert page.text("#selected") == "800 samples, 80.00% of the profile"
    page.press(Keys.ESCAPE, Keys.TAB, Keys.DOWN * 3)
    assert page.text("#frame strong") == "parse"
    page.press(Keys.LEFT, Keys.ENTER)
    assert page.text("#selected") == "1,000 samples · zoomed to 30.00%"
    page.press(Keys.ESCAPE, Keys.UP, Keys.UP, Keys.RIGHT)
    assert page.text("#frame strong") == "worker"
    page.press(Keys.TAB * 5, Keys.HOME, Keys.DOWN)
    assert page.text("#function-name") == "square (inlined)"
    page.press(Keys.TAB, Keys.ENTER)
    assert page.text("#function-name") == "compute"


def test_dark_and_narrow(sample_page):
    brightness = ("return document.getElementById('flame-canvas').getContext('2d')"
                  ".getImageData(200, 8, 1, 1).data[1]")
    assert Page(sample_page).run(brightness) > 160
    page = Page(sample_page, width=360, scheme="dark")
    assert 0 < page.run(brightness) < 110
    assert page.run("const page = document.documentElement;"
                    "return page.scrollWidth <= page.clientWidth")


def test_hostile_text_stays_text():
    names = ["</script><script>window.ran=1</script>", "<!--<script>", '"\\', "__proto__",
             "<img src=x onerror=window.ran=1>"]
    Path("<b>.c").write_text(names[0] + "\n")
    recording = Recording(event=names[0]).origin(command=names[0])
    recording.add([*names, b"a\x1b[2J\n\xc3", Frame("leaf", file="<b>.c", line=1)], comm="</title>")
    page = page_of(recording.write())
    assert set(page.functions()) == {*names, r"a\x1b[2J\x0a\xc3", "leaf"}
    assert page.text("#source .text") == names[0]
    assert page.text("#source p").startswith("<b>.c: it is newer than the binary")
    assert page.run("return [window.ran, document.scripts.length, document.title]") == [
        None, 2, "</title> · sonde"]


def test_a_wait_covers_the_time_that_it_lasted():
    recording = Recording("wall-clock", unit=recordings.NANOSECONDS, states=(0, 2), timeline=True)
    recording.add(["main", "work"], weight=10**8, time=START)
    recording.add(["main", label("[blocked]")], weight=3 * 10**8, state=BLOCKED,
                  time=START + SECOND // 2)
    page = page_of(recording.write())
    assert page.click_frame(0.5, 2) == (
        "main 400.00 ms, 100.00% · self 0 ns · blocked 300.00 ms · app")
    assert {"Blocked", "Share spent blocked"} <= set(page.texts("#legend li"))
    page.find("#tracks").send_keys(Keys.HOME)
    assert page.text("#selected") == "100.00 ms, 25.00% of the profile · zoomed to 100.00%"
    page.press(Keys.END)
    assert page.text("#range") == "0.750 s to 0.800 s"
    assert page.text("#selected").startswith("50.00 ms, 12.50%")


def test_empty_cut_and_in_bytes():
    page = page_of(Recording().write())
    assert page.text("#frame strong") == "no samples"
    assert "no samples" in page.text("#warnings")
    page.find("#flame").send_keys(Keys.DOWN, Keys.RIGHT, Keys.UP, Keys.ENTER)

    recording = Recording("heap", unit=recordings.BYTES, stacks=False)
    recording.add(["malloc"], weight=3 << 40).write(cut=True)
    sonde("report", "-o", "cut.html", status=None)
    page = Page("cut.html")
    assert "cut short" in page.text("#warnings")
    assert page.text("#selected") == "3.00 TiB"


def test_random_imported_stacks_add_up():
    """Every node of both trees, with recursion and many frames too narrow to draw."""
    generator = random.Random(6)
    stacks = Counter()
    for _ in range(1500):
        stack = (f"f{int(generator.expovariate(0.3))}" for _ in range(generator.randint(1, 6)))
        stacks[tuple(stack)] += generator.choice([1, 1, 2, 90])
    Path("in.folded").write_text("".join(f"{';'.join(s)} {n}\n" for s, n in stacks.items()))
    page = page_of("in.folded")
    assert not page.find("#time").is_displayed()
    walk = """
        const [isInverted, least] = arguments, tree = new StackTree(isInverted), found = {};
        const visit = (node, path) => tree.visitChildren(node, least, child => {
            const below = [...path, profile.names[child.fn]];
            found[below.join(";")] = tree.weight(child);
            visit(child, below);
        }, () => {});
        tree.weigh(selection, null);
        visit(tree.root, []);
        return found;"""
    for step, least in (1, 0.5), (-1, 0.5), (1, 90):
        nodes = Counter()
        for stack, count in stacks.items():
            for depth in range(len(stack)):
                nodes[";".join(stack[::step][:depth + 1])] += count
        assert page.run(walk, step < 0, least) == {k: n for k, n in nodes.items() if n >= least}


def test_record_writes_the_page():
    sonde("record", "-F", "2000", "-o", "run.html", "--", "/usr/bin/python3", "-c",
          "import time\nwhile time.process_time() < 0.1: pass")
    page = Page("run.html")
    page.press("/", "Py_BytesMain")
    wait_until(lambda: page.functions() == ["Py_BytesMain"])
