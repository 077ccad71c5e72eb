// Zoom and search for a flame graph. Boxes come in depth-first order, and their places are in the
// x and width of their <svg> elements, in percent. Names reach the page only through textContent.
"use strict";
(() => {
    const byId = id => document.getElementById(id);
    const status = byId("status"), matched = byId("matched"), field = byId("search");
    const boxes = Array.from(byId("boxes").children, element => ({
        element,
        label: element.querySelector("text"),
        title: element.querySelector("title").textContent,
        name: element.dataset.name,
        left: parseFloat(element.getAttribute("x")),
        width: parseFloat(element.getAttribute("width")),
        y: parseFloat(element.getAttribute("y")),
        values: element.dataset.values.split(" ").map(Number),
    }));
    const boxOf = new Map(boxes.map(box => [box.element, box]));
    const open = [];
    for (const box of boxes) {
        while (open.length && open[open.length - 1].y >= box.y)
            open.pop();
        box.parent = open[open.length - 1];
        open.push(box);
    }

    function zoom(target) {
        const above = new Set();
        for (let box = target.parent; box; box = box.parent)
            above.add(box);
        for (const box of boxes) {
            const {element} = box, isAbove = above.has(box);
            box.isInside = box === target || Boolean(box.parent && box.parent.isInside);
            element.classList.toggle("hidden", !box.isInside && !isAbove);
            element.classList.toggle("above", isAbove);
            if (!box.isInside && !isAbove)
                continue;
            const width = isAbove ? 100 : 100 * box.width / target.width;
            const left = isAbove ? 0 : 100 * (box.left - target.left) / target.width;
            element.setAttribute("x", left + "%");
            element.setAttribute("width", width + "%");
            box.label.classList.toggle("hidden", width < 1.5);
        }
        byId("reset").disabled = target === boxes[0];
    }

    // Text that is no regular expression, such as "operator(", is searched for as it is.
    function matcher(text) {
        try {
            const pattern = new RegExp(text, "i");
            return name => pattern.test(name) || name.includes(text);
        } catch {
            return name => name.toLowerCase().includes(text.toLowerCase());
        }
    }

    function search() {
        const matches = matcher(field.value), sums = boxes[0].values.map(() => 0);
        let hasMerged = false;
        for (const box of boxes) {
            const isMatch = field.value !== "" && box.name !== undefined && matches(box.name);
            const isCounted = Boolean(box.parent && box.parent.isCounted);
            box.isCounted = isCounted || isMatch;
            box.element.classList.toggle("match", isMatch);
            hasMerged ||= !box.isCounted && box.element.classList.contains("merged");
            if (isMatch && !isCounted)
                box.values.forEach((value, side) => sums[side] += value);
        }
        const shares = sums.map((sum, side) =>
            (100 * sum / (boxes[0].values[side] || 1)).toFixed(2) + "%");
        matched.textContent = field.value === "" ? "" :
            "Matched: " + (hasMerged ? "at least " : "") +
            (shares.length > 1 ? `${shares[0]} before, ${shares[1]} after` : shares[0]);
    }

    const boxAt = event => boxOf.get(event.target.closest("svg"));
    byId("boxes").addEventListener("click", event => zoom(boxAt(event)));
    byId("boxes").addEventListener("mouseover", event => status.textContent = boxAt(event).title);
    byId("reset").addEventListener("click", () => zoom(boxes[0]));
    field.addEventListener("input", search);
    document.addEventListener("keydown", event => {
        if (event.key === "Escape") {
            field.value = "";
            search();
            zoom(boxes[0]);
        } else if (event.key === "/" && event.target !== field) {
            event.preventDefault();
            field.focus();
        }
    });
    byId("controls").classList.remove("hidden");
})();
