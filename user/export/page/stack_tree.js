// The call tree, never built: with the stacks sorted, a node is a run of them and a depth. Its
// weight is a difference of running sums, so drawing costs only what is wide enough to see.

// The first index from `low` to `high` that passes a test which all later ones pass too.
function firstWhere(low, high, test) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle; else low = middle + 1;
  }
  return low;
}

function sortedByLeaf(order) {
  const {start, frames} = profile.stacks;
  return order.sort((a, b) => {
    let i = start[a + 1], j = start[b + 1];
    while (i > start[a] && j > start[b]) {
      const difference = frames[--i] - frames[--j];
      if (difference) return difference;
    }
    return (i - start[a]) - (j - start[b]);
  });
}

const NO_FUNCTION = -1;

// A node is {low, high, depth, fn}. The root has depth 0 and no function.
class StackTree {
  constructor(isInverted) {
    const count = profile.stacks.count, order = new Uint32Array(count).map((_, i) => i);
    this.isInverted = isInverted;
    this.order = isInverted ? sortedByLeaf(order) : order;
    this.root = {low: 0, high: count, depth: 0, fn: NO_FUNCTION};
    this.sums = new Float64Array(count + 1);
    this.blockedSums = new Float64Array(count + 1);
    this.matchedSums = new Float64Array(count + 1);
  }

  // `matching` has a flag for each stack, or is null.
  weigh({weights, blocked}, matching) {
    const {order, sums, blockedSums, matchedSums} = this;
    for (let i = 0; i < order.length; i++) {
      const stack = order[i];
      sums[i + 1] = sums[i] + weights[stack];
      blockedSums[i + 1] = blockedSums[i] + blocked[stack];
      matchedSums[i + 1] = matchedSums[i] + (matching && matching[stack] ? weights[stack] : 0);
    }
  }

  weight(node) { return this.sums[node.high] - this.sums[node.low]; }
  blocked(node) { return this.blockedSums[node.high] - this.blockedSums[node.low]; }
  matched(node) { return this.matchedSums[node.high] - this.matchedSums[node.low]; }

  #functionAt(index, depth) {
    const {start, frames} = profile.stacks, stack = this.order[index];
    if (depth > start[stack + 1] - start[stack]) return NO_FUNCTION;
    return frames[this.isInverted ? start[stack + 1] - depth : start[stack] + depth - 1];
  }

  // The child that holds the stack at `index`. Stacks that end at `parent` give NO_FUNCTION.
  childHolding(parent, index) {
    const depth = parent.depth + 1, fn = this.#functionAt(index, depth);
    return {low: firstWhere(parent.low, index, i => this.#functionAt(i, depth) >= fn),
            high: firstWhere(index, parent.high, i => this.#functionAt(i, depth) > fn), depth, fn};
  }

  // The index of the stack that lies `position` along the sums, or node.high.
  indexAt(node, position) {
    return firstWhere(node.low, node.high, i => this.sums[i + 1] > position);
  }

  // The nodes from the root down to `depth` that hold the stack at `index`, as far as it goes.
  path(index, depth) {
    const nodes = [this.root];
    while (nodes.length <= depth) {
      const child = this.childHolding(nodes.at(-1), index);
      if (child.fn === NO_FUNCTION) break;
      nodes.push(child);
    }
    return nodes;
  }

  parent(node) { return this.path(node.low, node.depth - 1).at(-1); }

  // Gives each child of at least `least` weight to `wide`, and runs of the rest to `narrow`.
  visitChildren(parent, least, wide, narrow) {
    let from = this.#ownEnd(parent);
    for (let index = from; index < parent.high;) {
      const probe = this.indexAt(parent, this.sums[index] + least * 0.999);
      if (probe === parent.high) break;
      const child = this.childHolding(parent, Math.max(probe, index));
      index = child.high;
      if (this.weight(child) < least) continue;
      if (from < child.low) narrow({low: from, high: child.low, depth: child.depth});
      wide(child);
      from = child.high;
    }
    if (from < parent.high) narrow({low: from, high: parent.high, depth: parent.depth + 1});
  }

  // Stacks that end at a node sort before those that go on.
  #ownEnd(node) {
    return firstWhere(node.low, node.high,
                      i => this.#functionAt(i, node.depth + 1) !== NO_FUNCTION);
  }

  ownWeight(node) { return this.sums[this.#ownEnd(node)] - this.sums[node.low]; }

  heaviestChild(parent) {
    let best = null;
    for (let index = this.#ownEnd(parent); index < parent.high;) {
      const child = this.childHolding(parent, index);
      if (this.weight(child) > (best ? this.weight(best) : 0)) best = child;
      index = child.high;
    }
    return best;
  }

  // The next node of the same depth inside `within`, to the right (1) or left (-1), or null.
  neighbour(node, step, within) {
    let index = step > 0 ? node.high : node.low - 1;
    for (; index >= within.low && index < within.high; index += step) {
      const hasWeight = this.sums[index + 1] > this.sums[index];
      if (hasWeight && this.#functionAt(index, node.depth) !== NO_FUNCTION)
        return this.path(index, node.depth).at(-1);
    }
    return null;
  }
}
