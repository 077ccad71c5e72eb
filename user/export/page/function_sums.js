// Sums over the selected stacks. A stack counts once in each, however often it recurses.

const isFunction = fn => kindOf(fn) !== Kind.thread && kindOf(fn) !== Kind.incomplete;

// `ids` is the stacks' frames or their places, and each is below `limit`.
function selfAndTotal(weights, ids, limit) {
  const {count, start} = profile.stacks, lastStack = new Int32Array(limit).fill(-1);
  const self = new Float64Array(limit), total = new Float64Array(limit);
  for (let stack = 0; stack < count; stack++) {
    const weight = weights[stack], end = start[stack + 1];
    if (!weight) continue;
    self[ids[end - 1]] += weight;
    for (let at = start[stack]; at < end; at++) {
      if (lastStack[ids[at]] === stack) continue;
      lastStack[ids[at]] = stack;
      total[ids[at]] += weight;
    }
  }
  return {self, total};
}

// The callers (step -1) or callees (step 1) of a function, as [function, weight], heaviest first.
function neighboursOf(weights, fn, step) {
  const {count, start, frames} = profile.stacks, sums = new Map();
  const lastStack = new Int32Array(profile.names.length).fill(-1);
  for (let stack = 0; stack < count; stack++) {
    if (!weights[stack]) continue;
    const outermost = start[stack] + (kindOf(frames[start[stack]]) === Kind.thread ? 1 : 0);
    const first = outermost + (step < 0 ? 1 : 0), end = start[stack + 1] - (step > 0 ? 1 : 0);
    for (let at = first; at < end; at++) {
      if (frames[at] !== fn || lastStack[frames[at + step]] === stack) continue;
      const other = frames[at + step];
      lastStack[other] = stack;
      sums.set(other, (sums.get(other) ?? 0) + weights[stack]);
    }
  }
  return [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}
