// The flame graph. Its canvas is as tall as its window, and draws the rows scrolled into that.

const ROW = 18;
const NARROWEST = 1.5;  // pixels
const NARROWEST_LABELLED = 25;

function stacksMatching(matches) {
  const {count, start, frames} = profile.stacks, matching = new Uint8Array(count);
  for (let stack = 0; stack < count; stack++)
    for (let at = start[stack]; at < start[stack + 1] && !matching[stack]; at++)
      matching[stack] = matches[frames[at]];
  return matching;
}

class FlameGraph {
  #trees = [];
  #matching = null;
  #rows = [];  // of nodes; one without `fn` is a run of narrow ones
  #hovered = null;
  #window;  // read once for each drawing, since the browser is slow to say
  #view = byId("flame");
  #canvas = byId("flame-canvas");

  constructor(selection) {
    this.selection = selection;
    this.setInverted(false);
    selection.on("weights", () => this.#weigh());
    selection.on("matches", () => {
      this.#matching = selection.matches && stacksMatching(selection.matches);
      this.#weigh();
    });
    this.#canvas.onpointermove = event => this.#hover(this.#nodeAt(event));
    this.#canvas.onpointerleave = () => this.#hover(null);
    this.#canvas.onclick = event => this.#choose(this.#nodeAt(event));
    this.#view.onkeydown = event => this.#press(event);
    this.#view.onscroll = this.#view.onfocus = this.#view.onblur = () => this.draw();
  }

  setInverted(isInverted) {
    this.tree = this.#trees[+isInverted] ??= new StackTree(isInverted);
    this.zoom = this.cursor = this.tree.root;
    this.#view.scrollTop = 0;
    this.#weigh();
  }

  #weigh() {
    const {tree, selection} = this;
    tree.weigh(selection, this.#matching);
    while (this.zoom.depth && !tree.weight(this.zoom)) this.zoom = tree.parent(this.zoom);
    if (!tree.weight(this.cursor)) this.cursor = this.zoom;
    this.#hovered = null;
    this.layOut();
  }

  layOut() {
    const {tree, zoom} = this;
    this.#rows = tree.path(zoom.low, zoom.depth).map(node => [node]);
    const least = tree.weight(zoom) * NARROWEST / Math.max(this.#view.clientWidth, 1);
    const add = node => tree.weight(node) && (this.#rows[node.depth] ??= []).push(node);
    for (let depth = zoom.depth; least && depth < this.#rows.length; depth++)
      for (const node of this.#rows[depth])
        if (node.fn !== undefined) tree.visitChildren(node, least, add, add);
    this.#describeSelection();
    this.#describe();
    this.draw();
  }

  #boxOf(node) {
    const {tree, zoom} = this, {full, top} = this.#window;
    const box = {x: 0, y: node.depth * ROW - top, width: full, height: ROW - 1};
    if (node.depth <= zoom.depth) return box;
    const scale = full / tree.weight(zoom), origin = tree.sums[zoom.low];
    box.x = Math.round((tree.sums[node.low] - origin) * scale);
    box.width = Math.round((tree.sums[node.high] - origin) * scale) - box.x;
    box.width = box.width > 2 ? box.width - 1 : Math.max(box.width, 1);
    return box;
  }

  draw() {
    const view = this.#view, rowCount = Math.max(this.#rows.length, this.cursor.depth + 1, 4);
    byId("flame-height").style.height = `${rowCount * ROW}px`;
    const height = Math.min(view.clientHeight, rowCount * ROW);
    const painter = new Painter(clearedContext(this.#canvas, view.clientWidth, height));
    this.#window = {full: view.clientWidth, top: view.scrollTop};
    const first = Math.floor(view.scrollTop / ROW);
    for (const row of this.#rows.slice(first, first + height / ROW + 2))
      for (const node of row) this.#drawNode(painter, node);
    if (document.activeElement === view) painter.focus(this.#boxOf(this.cursor));
  }

  #drawNode(painter, node) {
    const {tree} = this, {fn} = node, box = this.#boxOf(node);
    if (fn === undefined) return painter.fill(painter.colours.rule, box);
    const look = fn === NO_FUNCTION ? {kind: Kind.label} : {
      kind: kindOf(fn), inlined: isInlined(fn), shade: shadeOf(profile.names[fn]),
      isMatch: this.selection.matches ? this.selection.matches[fn] === 1 : undefined,
      isAncestor: node.depth < this.zoom.depth,
      blockedShare: kindOf(fn) === Kind.blocked ? 0 : tree.blocked(node) / tree.weight(node),
    };
    painter.frame(box, look);
    if (box.width >= NARROWEST_LABELLED) painter.label(box, this.#nameOf(node), look);
    if (fn === NO_FUNCTION && this.#matching) this.#markMatches(painter, box);
  }

  // Under the root, so that a match shows even where it is too narrow or too deep to see.
  #markMatches(painter, box) {
    const {tree, zoom} = this, step = tree.weight(zoom) / box.width, origin = tree.sums[zoom.low];
    for (let x = 0; x < box.width; x++) {
      const low = tree.indexAt(zoom, origin + x * step);
      const high = Math.min(tree.indexAt(zoom, origin + (x + 0.999) * step) + 1, zoom.high);
      if (tree.matched({low, high}) > 0)
        painter.underline(painter.colours.match, {...box, x, width: 1}, 1);
    }
  }

  #nameOf(node) {
    if (node.fn !== NO_FUNCTION) return labelOf(node.fn);
    return this.selection.total ? "all" : "no samples";
  }

  #nodeAt({offsetX, offsetY}) {
    const {tree, zoom} = this, depth = Math.floor((offsetY + this.#view.scrollTop) / ROW);
    if (depth <= zoom.depth) return this.#rows[depth]?.[0] ?? null;
    const position = tree.sums[zoom.low] + tree.weight(zoom) * offsetX / this.#view.clientWidth;
    const index = tree.indexAt(zoom, position);
    if (index === zoom.high || !this.#rows[depth]?.some(n => n.low <= index && index < n.high))
      return null;
    return tree.path(index, depth)[depth];
  }

  #hover(node) {
    this.#hovered = node;
    this.#canvas.title = node ? this.#nameOf(node) : "";
    this.#describe();
  }

  #describeSelection() {
    const {tree, zoom} = this, {total, whole} = this.selection, matched = tree.matched(tree.root);
    byId("selected").textContent = amount(total) +
      (total < whole ? `, ${percent(total, whole)} of the profile` : "") +
      (zoom.depth ? ` · zoomed to ${percent(tree.weight(zoom), total)}` : "");
    byId("matched").textContent =
      this.#matching ? `Matched ${percent(matched, total)} (${amount(matched)})` : "";
  }

  #describe() {
    const {tree} = this, node = this.#hovered ?? this.cursor, weight = tree.weight(node);
    const facts = [`${amount(weight)}, ${percent(weight, this.selection.total)}`];
    if (node.depth && !tree.isInverted) facts.push(`self ${amount(tree.ownWeight(node))}`);
    if (tree.blocked(node)) facts.push(`blocked ${amount(tree.blocked(node))}`);
    if (node.depth && moduleOf(node.fn)) facts.push(moduleOf(node.fn));
    byId("frame").replaceChildren(element("strong", "", this.#nameOf(node)),
                                  element("span", "note", facts.join(" · ")));
  }

  #choose(node) {
    if (!node) return;
    this.zoom = this.cursor = node;
    this.#hovered = null;
    this.layOut();
    if (node.depth && isFunction(node.fn)) this.selection.setFunction(node.fn);
  }

  #moveTo(node) {
    if (!node) return;
    const view = this.#view, top = node.depth * ROW;
    this.cursor = node;
    this.#hovered = null;
    this.#describe();
    this.draw();
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW - view.clientHeight));
  }

  #press(event) {
    const {tree, cursor, zoom} = this;
    const sideways = step => cursor.depth > zoom.depth ? tree.neighbour(cursor, step, zoom) : null;
    const action = {
      ArrowUp: () => this.#moveTo(tree.parent(cursor)),
      ArrowDown: () => this.#moveTo(cursor.depth < zoom.depth ? this.#rows[cursor.depth + 1][0] :
                                                                tree.heaviestChild(cursor)),
      ArrowLeft: () => this.#moveTo(sideways(-1)),
      ArrowRight: () => this.#moveTo(sideways(1)),
      Home: () => this.#moveTo(tree.root),
      Enter: () => this.#choose(cursor),
      " ": () => this.#choose(cursor),
      Escape: () => {
        this.zoom = tree.root;
        this.layOut();
      },
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
