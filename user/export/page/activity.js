// The track of how much the chosen threads did at each time, stacked by their state.

class ActivityTrack {
  height = 44;

  constructor(selection) {
    this.#count(selection);
    selection.on("threads", () => this.#count(selection));
  }

  // Buckets differ in length, so a bar's height is a rate.
  #count({threads}) {
    const {count, thread, bucket, state, value} = profile.samples, {edges} = profile;
    this.rates = new Float64Array(edges.length * STATE_COUNT);
    this.peak = 0;
    for (let i = 0; i < count && edges.length; i++) {
      if (threads && !threads[thread[i]]) continue;
      const length = Math.max(edges[bucket[i] + 1] - edges[bucket[i]], edges.at(-1) / 2000);
      this.rates[bucket[i] * STATE_COUNT + state[i]] += value[i] / length;
    }
    for (let at = 0; at < this.rates.length; at += STATE_COUNT)
      this.peak = Math.max(this.peak, this.rates[at] + this.rates[at + 1] + this.rates[at + 2]);
  }

  draw(painter, axis) {
    const colours = Object.keys(State).map(colour), kinds = [null, Kind.runnable, Kind.blocked];
    for (let bucket = 0; this.peak && bucket < axis.bucketCount; bucket++) {
      const x = Math.round(axis.x(axis.edges[bucket]));
      const span = Math.round(axis.x(axis.edges[bucket + 1])) - x;
      const width = span > 4 ? span - 1 : Math.max(span, 1);
      for (let state = 0, y = this.height; state < STATE_COUNT; state++) {
        const height = this.rates[bucket * STATE_COUNT + state] / this.peak * this.height;
        if (!height) continue;
        y -= height;
        painter.fill(colours[state], {x, y, width, height});
        if (kinds[state]) painter.fill(painter.pattern(kinds[state]), {x, y, width, height});
      }
    }
  }
}
