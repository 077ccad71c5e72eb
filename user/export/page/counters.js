// The tracks of the host's counters. A point is [start, end, each plot's values], where a value
// that is not known is null. Each value holds for its whole window, so lines are steps.

const COUNTER_COLOURS = ["running", "blocked", "match", "muted"];
const COUNTER_DASHES = [[], [], [5, 2], [2, 2]];
const COUNTER_CAPTION_HEIGHT = 19;
const COUNTER_MARGIN = 4;  // keeps the lines clear of the selection's frame
const COUNTER_GAP_NS = 1e7;  // as in view/counter_figures.c

class CounterTrack {
  height = 54;

  constructor({title, device, unit, labels}, index) {
    this.title = device ? `${title}: ${device}` : title;
    this.unit = unit;
    this.labels = labels;
    this.points = profile.counters.points.map(
      ([start, end, ...values]) => ({start, end, values: values[index]}));
    this.peak = this.points.reduce((peak, {values}) => Math.max(peak, ...values), 0);
  }

  #text(value) {
    if (value === null) return "not known";
    if (!this.unit.startsWith("KiB")) return value.toFixed(1) + this.unit;
    return scaled(value * 1024, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]) + this.unit.slice(3);
  }

  #mean(line, from, to) {
    let sum = 0, time = 0;
    for (const {start, end, values} of this.points) {
      const overlap = Math.min(end, to) - Math.max(start, from);
      if (overlap <= 0 || values[line] === null) continue;
      sum += values[line] * overlap;
      time += overlap;
    }
    return time ? sum / time : null;
  }

  // Each line's mean over the selected range.
  captions({selection, edges, bucketCount}) {
    const {first, last} = selection.range ?? {first: 0, last: bucketCount - 1};
    return this.labels.map(
      (label, line) => `${label} ${this.#text(this.#mean(line, edges[first], edges[last + 1]))}`);
  }

  #stroke(context, line, trace) {
    context.strokeStyle = colour(COUNTER_COLOURS[line]);
    context.lineWidth = 1.5;
    context.setLineDash(COUNTER_DASHES[line]);
    context.beginPath();
    trace();
    context.stroke();
    context.setLineDash([]);
  }

  #trace(context, axis, line) {
    const room = this.height - COUNTER_CAPTION_HEIGHT - 2 * COUNTER_MARGIN;
    let reached = -Infinity;
    for (const {start, end, values} of this.points) {
      if (values[line] === null) continue;
      const y = this.height - COUNTER_MARGIN - (this.peak ? values[line] / this.peak * room : 0);
      context[Math.abs(start - reached) > COUNTER_GAP_NS ? "moveTo" : "lineTo"](axis.x(start), y);
      context.lineTo(Math.max(axis.x(end), axis.x(start) + 1), y);
      reached = end;
    }
  }

  draw(painter, axis) {
    const {context} = painter, top = COUNTER_CAPTION_HEIGHT;
    for (const {start, end, values} of this.points) {
      const x = Math.round(axis.x(start)), width = Math.round(axis.x(end)) - x;
      if (values.some(value => value !== null))
        painter.fill(painter.colours.page, {x, y: top, width, height: this.height - top});
    }
    for (let line = this.labels.length - 1; line >= 0; line--)
      this.#stroke(context, line, () => this.#trace(context, axis, line));
  }

  // After the range has been drawn, which would fade the words.
  annotate(painter, axis) {
    const {context} = painter, y = COUNTER_CAPTION_HEIGHT / 2 + 2;
    let x = 0;
    const write = (text, style) => {
      context.fillStyle = style;
      context.fillText(text, x, y);
      x += context.measureText(text).width + 12;
    };
    painter.fill(painter.colours.panel,
                 {x: 0, y: 0, width: axis.width, height: COUNTER_CAPTION_HEIGHT});
    context.font = `bold ${FONT}`;
    write(this.title, painter.colours.text);
    context.font = FONT;
    this.captions(axis).forEach((caption, line) => {
      this.#stroke(context, line, () => { context.moveTo(x, y); context.lineTo(x + 12, y); });
      x += 16;
      write(caption, painter.colours.text);
    });
    const scale = `top ${this.#text(this.peak)}`;
    const left = axis.width - context.measureText(scale).width;
    if (this.peak && left > x) {
      x = left;
      write(scale, painter.colours.muted);
    }
    context.canvas.setAttribute("role", "img");
    context.canvas.setAttribute("aria-label", `${this.title}: ${this.captions(axis).join(", ")}`);
  }
}
