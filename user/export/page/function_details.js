// The callers, callees and source lines of the chosen function.

const MOST_NEIGHBOURS = 100;
const CONTEXT_LINES = 3;  // as in profile_html_data.c

class FunctionDetails {
  constructor(selection) { this.selection = selection; }

  show({self, total}) {
    const {fn, total: whole} = this.selection;
    byId("details").hidden = fn < 0;
    if (fn < 0) return;
    const value = part => `${percent(part, whole)} (${amount(part)})`;
    byId("function-name").textContent = labelOf(fn);
    byId("function-values").textContent = `self ${value(self[fn])} · total ${value(total[fn])}`;
    this.#showNeighbours(byId("callers"), -1);
    this.#showNeighbours(byId("callees"), 1);
    this.#showSource();
  }

  #showNeighbours(list, step) {
    const {selection} = this, all = neighboursOf(selection.weights, selection.fn, step);
    const items = all.slice(0, MOST_NEIGHBOURS).map(([fn, weight]) => {
      const button = element("button", "", shareCell("span", weight, selection.total),
                             nameCell("span", "name", labelOf(fn)));
      button.disabled = !isFunction(fn);
      button.onclick = () => {
        selection.setFunction(fn);
        byId("function-name").focus();
      };
      return element("li", "", button);
    });
    if (all.length > items.length)
      items.push(element("li", "note", `and ${all.length - items.length} more`));
    if (!all.length)
      items.push(element("li", "note", profile.hasStacks ? "None" : "Stacks were not recorded"));
    list.replaceChildren(...items);
  }

  #showSource() {
    const {fn, weights} = this.selection, first = profile.names.length;
    const placesByFile = new Map();
    profile.lines.forEach((place, index) => {
      if (place.fn !== fn) return;
      if (!placesByFile.has(place.file)) placesByFile.set(place.file, new Map());
      placesByFile.get(place.file).set(place.line, first + index);
    });
    if (!placesByFile.size) {
      byId("source").replaceChildren(element("p", "note",
        "No lines: it has no debug information, or is not among the hottest. Try sonde annotate."));
      return;
    }
    const sums = selfAndTotal(weights, profile.stacks.places, first + profile.lines.length);
    byId("source").replaceChildren(...[...placesByFile].flatMap(([index, places]) => {
      const file = profile.files[index];
      return [element("p", "note", file.note ? `${file.path}: ${file.note}` : file.path),
              this.#sourceTable(file, places, sums)];
    }));
  }

  // `places` maps each line that has samples to its place.
  #sourceTable(file, places, {self, total}) {
    const shown = new Set(places.keys()), whole = this.selection.total;
    for (const line of places.keys())
      for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++)
        if (near in file.text) shown.add(near);
    const body = element("tbody");
    [...shown].sort((a, b) => a - b).forEach((line, index) => body.append(element(
      "tr", index && !shown.has(line - 1) ? "gap" : "",
      shareCell("td", self[places.get(line)] ?? 0, whole),
      shareCell("td", total[places.get(line)] ?? 0, whole),
      element("td", "line", line), element("td", "text", file.text[line] ?? ""))));
    const head = element("tr", "", element("th", "share", "Self"), element("th", "share", "Total"),
                         element("th", "line", "Line"), element("td"));
    return element("table", "", element("thead", "", head), body);
  }
}
