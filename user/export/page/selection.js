// What the user has chosen, and what each stack then weighs. Views listen for its changes.

class Selection {
  threads = null;  // a flag for each thread, or null for all
  range = null;    // {first, last} buckets of time, or null for all
  matches = null;  // a flag for each function, or null without a search
  fn = -1;         // the function whose details are shown
  weights = new Float64Array(profile.stacks.count);
  blocked = new Float64Array(profile.stacks.count);
  total = 0;
  #listeners = {threads: [], weights: [], matches: [], fn: []};

  constructor() {
    this.#weigh();
    this.whole = this.total;
  }

  on(change, listener) { this.#listeners[change].push(listener); }
  #tell(change) { for (const listener of this.#listeners[change]) listener(); }

  #weigh() {
    const {count, stack, thread, bucket, state, value} = profile.samples;
    const {first, last} = this.range ?? {first: 0, last: Infinity};
    const {threads, weights, blocked} = this;
    let total = 0;
    weights.fill(0);
    blocked.fill(0);
    for (let i = 0; i < count; i++) {
      if (bucket[i] < first || bucket[i] > last || (threads && !threads[thread[i]])) continue;
      weights[stack[i]] += value[i];
      if (state[i] === State.blocked) blocked[stack[i]] += value[i];
      total += value[i];
    }
    this.total = total;
    this.#tell("weights");
  }

  setThreads(threads) {
    this.threads = threads;
    this.#tell("threads");
    this.#weigh();
  }

  setRange(range) {
    if (range?.first === this.range?.first && range?.last === this.range?.last) return;
    this.range = range;
    this.#weigh();
  }

  setMatches(matches) {
    this.matches = matches;
    this.#tell("matches");
  }

  setFunction(fn) {
    this.fn = fn;
    this.#tell("fn");
  }
}

// Returns a function that runs `work` once the calls to it have paused, to keep drags smooth.
function whenSettled(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 60);
  };
}
