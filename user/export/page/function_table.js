// The sortable table of functions. Only its first rows are elements.

const ROWS_AT_ONCE = 100;

class FunctionTable {
  #key = "self";
  #isDescending = true;
  #sorted = [];
  #body = byId("functions").tBodies[0];
  #buttons = byId("functions").querySelectorAll("th button");

  constructor(selection, details) {
    this.selection = selection;
    this.details = details;
    selection.on("weights", whenSettled(() => this.#sum()));
    selection.on("matches", whenSettled(() => this.#sort()));
    selection.on("fn", () => this.#showChosen());
    for (const button of this.#buttons) button.onclick = () => this.#sortBy(button.dataset.key);
    byId("more").onclick = () => this.#addRows()?.focus();
    this.#body.onclick = event => this.#choose(event.target.closest("tr"));
    this.#body.onkeydown = event => this.#press(event);
    this.#sum();
  }

  #sum() {
    this.sums = selfAndTotal(this.selection.weights, profile.stacks.frames, profile.names.length);
    this.#sort();
    this.selection.setFunction(this.selection.fn < 0 ? this.#sorted[0] ?? -1 : this.selection.fn);
  }

  #sortBy(key) {
    this.#isDescending = key === this.#key ? !this.#isDescending : key in this.sums;
    this.#key = key;
    this.#sort();
  }

  #sort() {
    const {self, total} = this.sums, {matches} = this.selection;
    const compare = {
      self: (a, b) => self[a] - self[b],
      total: (a, b) => total[a] - total[b],
      name: (a, b) => a - b,  // Functions are numbered in order of name.
      module: (a, b) => (moduleOf(a) > moduleOf(b)) - (moduleOf(a) < moduleOf(b)),
    }[this.#key];
    const sign = this.#isDescending ? -1 : 1;
    this.#sorted = [...total.keys()]
      .filter(fn => total[fn] && isFunction(fn) && (!matches || matches[fn]))
      .sort((a, b) => sign * compare(a, b) || total[b] - total[a] || a - b);
    for (const button of this.#buttons)
      button.parentNode.ariaSort =
        button.dataset.key !== this.#key ? null : this.#isDescending ? "descending" : "ascending";
    byId("function-count").textContent =
      counted(this.#sorted.length, matches ? "matching function" : "function");
    this.#body.replaceChildren();
    this.#addRows();
  }

  // Returns the first new row.
  #addRows() {
    const from = this.#body.rows.length, whole = this.selection.total;
    const rows = this.#sorted.slice(from, from + ROWS_AT_ONCE).map(fn => element(
      "tr", "", shareCell("td", this.sums.self[fn], whole),
      shareCell("td", this.sums.total[fn], whole), nameCell("td", "name", labelOf(fn)),
      nameCell("td", "module", moduleOf(fn))));
    this.#body.append(...rows);
    byId("more").hidden = this.#body.rows.length === this.#sorted.length;
    this.#markChosen();
    return rows[0];
  }

  // The table is one stop for Tab, at its chosen row.
  #markChosen() {
    const rows = [...this.#body.rows], chosen = rows[this.#sorted.indexOf(this.selection.fn)];
    for (const row of rows) {
      row.ariaSelected = row === chosen;
      row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
    }
  }

  #showChosen() {
    this.#markChosen();
    this.details.show(this.sums);
  }

  #choose(row) {
    row.focus();
    this.selection.setFunction(this.#sorted[row.sectionRowIndex]);
  }

  #press(event) {
    const {rows} = this.#body, at = event.target.sectionRowIndex;
    const next = {ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 15, PageDown: at + 15, Home: 0,
                  End: rows.length - 1, Enter: at, " ": at}[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (next >= rows.length) this.#addRows();
    this.#choose(rows[Math.max(0, Math.min(next, rows.length - 1))]);
  }
}
