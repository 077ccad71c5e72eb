"""Flame graphs as SVG: what the file holds, and what it does in a browser."""

import xml.etree.ElementTree as ElementTree
from collections import namedtuple
from pathlib import Path

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import chromium
from harness import sonde
from recordings import BLOCKED, CHAIN_BROKE, NANOSECONDS, Frame, Recording, jit, kernel, label

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = ["</text><script>window.hit=1</script>", "]]>&amp;\"'", "\x1b[2J\n", b"\xe2\x82",
           "\ufffe\uffff", "\u00e9" * 1000]

Box = namedtuple("Box", "name left width row colour title")


def boxes_of(path):
    graph = ElementTree.parse(path).find(f"{SVG}svg")
    return [Box(box.get("data-name"), float(box.get("x")[:-1]), float(box.get("width")[:-1]),
                int(box.get("y")) // 17, box.find(f"{SVG}rect").get("fill"),
                box.find(f"{SVG}title").text) for box in graph]


def notes_of(path):
    return " ".join(text.text for text in ElementTree.parse(path).findall(f"{SVG}text"))


def draw(recording):
    sonde("report", recording.write(), "-o", "graph.svg")
    return boxes_of("graph.svg")


def search(page, text):
    ActionChains(page).click(page.find_element(By.ID, "search")).send_keys(
        Keys.ESCAPE, text).perform()
    return page.find_element(By.ID, "matched").text


def example():
    return (Recording().add(["main", "sort", "sort"], 50).add(["main", "parse", "read"], 10)
            .add(["main", "parse"], 20).add(["lost"], 20, end=CHAIN_BROKE).lose(7))


def test_boxes_have_their_places_and_faults_are_shown():
    assert [box[:4] for box in draw(example())] == [
        (None, 0, 100, 0), ("app", 0, 100, 1), ("[incomplete]", 0, 20, 2), ("lost", 0, 20, 3),
        ("main", 20, 80, 2), ("parse", 20, 30, 3), ("read", 20, 10, 4), ("sort", 50, 50, 3),
        ("sort", 50, 50, 4)]
    assert "Lost 7" in notes_of("graph.svg") and "20 incomplete" in notes_of("graph.svg")


def test_kinds_of_frame_differ_in_colour():
    stack = [Frame("f", inlined=(("f", "a.c", 1),)), jit("f"), kernel("f"), label("f")]
    boxes = draw(Recording(unit=NANOSECONDS, states=(BLOCKED,)).add(stack, state=BLOCKED))
    assert len({box.colour for box in boxes if box.name == "f"}) == 5
    assert "1.00 ms, 100.00%, not running for 100%" in boxes[-1].title


def test_an_empty_profile_says_so():
    assert len(draw(Recording())) == 1
    assert "no samples to draw" in notes_of("graph.svg")


def test_narrow_frames_are_counted_and_keep_their_width():
    recording = Recording().add(["main"], 99000)
    for number in range(1000):
        recording.add(["main", f"f{number}", "leaf"])
    last = draw(recording)[-1]
    assert (last.width, last.row) == (1, 3) and "1000 frames not drawn" in last.title
    assert "1000 frames, which with any callees take 1.00%" in notes_of("graph.svg")


def test_the_size_is_bounded_and_the_widest_boxes_are_kept():
    recording = Recording()
    deep = [recording.frame("deep")] * 1000
    for number in range(60):
        recording.add([f"f{number}", *deep])
    recording.add([Frame("wide", inlined=(("wide", "a.c", 1),) * 9)] * 1000, 60)
    boxes = draw(recording)
    assert len(boxes) < 20100 and Path("graph.svg").stat().st_size < 8e6
    assert max(box.row for box in boxes if box.name == "wide") == 1100
    assert "61 frames, which with any callees take 100.00%" in notes_of("graph.svg")


def test_record_draws_in_one_step():
    sonde("record", "-o", "cpu.svg", "-e", "page-faults", "-c", "1", "true")
    assert "true" in [box.name for box in boxes_of("cpu.svg")] and Path("sonde.data").exists()


def test_zoom_and_search_in_a_browser():
    draw(example())
    page = chromium.open_page("graph.svg")

    def box(name):
        return page.find_element(By.CSS_SELECTOR, f"[data-name='{name}'] rect")

    whole = box("app").rect["width"]
    box("parse").click()
    for name, part in (("main", 1), ("parse", 1), ("read", 0.33)):
        assert round(box(name).rect["width"] / whole, 2) == part
    assert not box("sort").is_displayed()
    assert "parse (30 samples, 30.00%" in page.find_element(By.ID, "status").text
    page.find_element(By.ID, "reset").click()
    assert box("sort").is_displayed()
    assert search(page, "sort|read") == "Matched: 60.00%"
    assert len(page.find_elements(By.CLASS_NAME, "match")) == 3
    assert search(page, "[incomplete") == "Matched: 20.00%"
    assert chromium.complaints() == []


def test_a_differential_graph_shows_what_is_gone_and_hostile_names_stay_text():
    before = Recording().add(["main", "old"], 100).add(["main", "same.isra.0"], 100)
    after = Recording().add(["main", "new"], 100).add(["main", "same"], 100)
    for name in HOSTILE:
        before.add([Frame(name)], comm=name)
    sonde("diff", before.write("<a>"), after.write("b"), "-o", "diff.svg")
    boxes = {box.name: box for box in boxes_of("diff.svg")}
    assert [boxes[name].colour for name in ("old", "same", "new")] == [
        "#4f9be0", "#e9e6df", "#f0604d"]
    assert boxes["old"].width == boxes["new"].width and "gone" in boxes["old"].title
    assert {HOSTILE[0], HOSTILE[1], r"\x1b[2J\x0a", r"\xe2\x82"} < set(boxes)
    assert "\u00e9" * 200 + "..." in boxes
    assert HOSTILE[0] in [box.name for box in draw(before)]

    page = chromium.open_page("diff.svg")
    assert search(page, "^new$") == "Matched: 0.00% before, 50.00% after"
    assert page.execute_script("return window.hit") is None and chromium.complaints() == []
