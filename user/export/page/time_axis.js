// Tracks that share one axis of time, and the range that the user selects across them.
// A track is {height, draw(painter, axis)}, and places a time with axis.x(nanoseconds).

const RULER_HEIGHT = 16;

class TimeAxis {
  #tracks = [];
  #view = byId("tracks");
  #ruler = this.#view.appendChild(element("canvas"));
  #anchor = 0;  // the bucket at which the range was begun
  #head = 0;

  constructor(selection) {
    this.selection = selection;
    this.edges = profile.edges;  // bucket B is from edges[B] to edges[B + 1]
    this.bucketCount = Math.max(this.edges.length - 1, 0);
    byId("time").hidden = this.bucketCount === 0;
    selection.on("weights", () => this.draw());
    this.#view.onpointerdown = event => this.#drag(event);
    this.#view.ondblclick = () => selection.setRange(null);
    this.#view.onkeydown = event => this.#press(event);
  }

  add(track) {
    this.#tracks.push({track, canvas: this.#view.insertBefore(element("canvas"), this.#ruler)});
  }

  x(time) { return time / this.edges.at(-1) * this.width; }

  draw() {
    if (!this.bucketCount) return;
    this.width = this.#view.clientWidth;
    for (const {track, canvas} of this.#tracks) {
      const painter = new Painter(clearedContext(canvas, this.width, track.height));
      track.draw(painter, this);
      this.#drawRange(painter, track.height);
    }
    this.#drawRuler(new Painter(clearedContext(this.#ruler, this.width, RULER_HEIGHT)));
    this.#describe();
  }

  #drawRange(painter, height) {
    const {range} = this.selection;
    if (!range) return;
    const left = this.x(this.edges[range.first]), right = this.x(this.edges[range.last + 1]);
    painter.context.globalAlpha = 0.7;
    painter.fill(painter.colours.panel, {x: 0, y: 0, width: left, height});
    painter.fill(painter.colours.panel, {x: right, y: 0, width: this.width - right, height});
    painter.context.globalAlpha = 1;
    painter.focus({x: left, y: 0, width: right - left, height});
  }

  #drawRuler(painter) {
    const end = this.edges.at(-1), least = Math.max(end * 90 / Math.max(this.width, 1), 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
    painter.fill(painter.colours.rule, {x: 0, y: 0, width: this.width, height: 1});
    for (let time = 0; this.x(time) < this.width - 40; time += step) {
      painter.fill(painter.colours.muted, {x: Math.round(this.x(time)), y: 0, width: 1, height: 5});
      painter.context.fillText(`${time / 1e9} s`, this.x(time) + 3, 10);
    }
  }

  #describe() {
    const {first, last} = this.selection.range ?? {first: 0, last: this.bucketCount - 1};
    const seconds = edge => (this.edges[edge] / 1e9).toFixed(3);
    byId("range").textContent = `${seconds(first)} s to ${seconds(last + 1)} s` +
      (profile.hasTimeline ? "" : `, in ${counted(last - first + 1, "slice")}; ` +
                                  "record with --timeline for finer steps");
  }

  #select(head, keepsAnchor) {
    this.#head = Math.max(0, Math.min(head, this.bucketCount - 1));
    if (!keepsAnchor) this.#anchor = this.#head;
    this.selection.setRange({first: Math.min(this.#anchor, this.#head),
                             last: Math.max(this.#anchor, this.#head)});
  }

  #bucketAt(event) {
    const x = event.clientX - this.#view.getBoundingClientRect().left;
    return firstWhere(0, this.bucketCount, bucket => this.x(this.edges[bucket + 1]) > x);
  }

  #drag(down) {
    const view = this.#view;
    if (down.button !== 0) return;
    view.setPointerCapture(down.pointerId);
    view.onpointermove = event => this.#select(this.#bucketAt(event), true);
    view.onpointerup = view.onpointercancel = () => { view.onpointermove = null; };
    this.#select(this.#bucketAt(down), down.shiftKey && this.selection.range);
  }

  #press(event) {
    const {range} = this.selection, page = Math.ceil(this.bucketCount / 10);
    const step = by => range ? this.#head + by : by > 0 ? 0 : Infinity;
    const head = {ArrowLeft: step(-1), ArrowRight: step(1), PageUp: step(-page),
                  PageDown: step(page), Home: 0, End: Infinity}[event.key];
    if (event.key === "Escape") this.selection.setRange(null);
    if (head === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#select(head, event.shiftKey && range);
  }
}
