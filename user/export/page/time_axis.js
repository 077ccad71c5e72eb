// Tracks that share one axis of time, and the range that the user selects across them.
// A track is {height, draw(painter, axis)}, and places a time with axis.x(nanoseconds).
// Its annotate(painter, axis), if it has one, draws over the selected range.

const RULER_HEIGHT = 16;

const DAY_SECONDS = 86400;
const CLOCK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900,
                     1800, 3600, 7200, 10800, 21600, 43200, DAY_SECONDS];

// For a store: the local time at a time of the axis, as seconds since the clock showed 1970.
function clockReading(time) {
  const {edges, utcOffsets, wallStartUs} = profile;
  const edge = firstWhere(1, edges.length, index => edges[index] > time) - 1;
  return wallStartUs / 1e6 + time / 1e9 + utcOffsets[edge];
}

// As "2026-12-24 03:10:00.000".
function clockText(reading) {
  return new Date(Math.round(reading * 1000)).toISOString().replace("T", " ").slice(0, -1);
}

// Each gives [time, label] at round times that are at least `least` nanoseconds apart.
function* elapsedTicks(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
  for (let time = 0; ; time += step) yield [time, `${time / 1e9} s`];
}

function* clockTicks(least) {
  const step = CLOCK_STEPS.find(seconds => seconds * 1e9 >= least) ??
               Math.ceil(least / 1e9 / DAY_SECONDS) * DAY_SECONDS;
  const start = clockReading(0), end = step < 1 ? 22 : step < 60 ? 19 : 16;
  for (let count = Math.ceil(start / step), day = ""; ; count++) {
    const time = (count * step - start) * 1e9, text = clockText(clockReading(time));
    const isNewDay = step >= 60 && day !== text.slice(0, 10);
    day = text.slice(0, 10);
    yield [time, text.slice(isNewDay ? 5 : 11, end)];
  }
}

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
      track.annotate?.(painter, this);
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
    painter.fill(painter.colours.rule, {x: 0, y: 0, width: this.width, height: 1});
    for (const [time, label] of (profile.utcOffsets ? clockTicks : elapsedTicks)(least)) {
      if (!(this.x(time) < this.width - 40)) break;
      painter.fill(painter.colours.muted, {x: Math.round(this.x(time)), y: 0, width: 1, height: 5});
      painter.context.fillText(label, this.x(time) + 3, 10);
    }
  }

  #describe() {
    const {first, last} = this.selection.range ?? {first: 0, last: this.bucketCount - 1};
    if (profile.utcOffsets) {
      const [from, to] = [this.edges[first], this.edges[last + 1]];
      const text = time => clockText(clockReading(time)).slice(0, to - from < 60e9 ? 23 : 19);
      byId("range").textContent = `${text(from)} to ${text(to)}`;
      return;
    }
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
