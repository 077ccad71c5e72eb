// Unpacks what profile_html_data.c wrote.

// In the order of enum page_kind.
const Kind = {native: 0, kernel: 1, jit: 2, label: 3, blocked: 4, runnable: 5, thread: 6,
              incomplete: 7};
const INLINED = 8;
const State = {running: 0, runnable: 1, blocked: 2};
const STATE_COUNT = 3;

// Returns a function that gives the next number, from base 32 with the lowest digit first.
function numberReader(text) {
  const FIRST_DIGIT = 40, FIRST_LAST_DIGIT = 94;
  let at = 0;
  return () => {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const code = text.charCodeAt(at++);
      if (code >= FIRST_LAST_DIGIT) return value + (code - FIRST_LAST_DIGIT) * scale;
      value += (code - FIRST_DIGIT - (code > 60 ? 1 : 0)) * scale;  // It skips "<".
    }
  };
}

// Stack S is start[S] to start[S + 1] of `places` and `frames`, outermost first. A place is a
// function, or past those one of `lines`. A frame is always a function.
function unpackStacks(raw) {
  const next = numberReader(raw.stacks), functionCount = raw.names.length;
  const start = new Uint32Array(raw.stackCount + 1), places = new Uint32Array(raw.frameCount);
  for (let stack = 0, at = 0; stack < raw.stackCount; stack++) {
    const shared = next(), own = next();
    for (let i = 0; i < shared; i++) places[at++] = places[start[stack - 1] + i];
    for (let i = 0; i < own; i++) places[at++] = next();
    start[stack + 1] = at;
  }
  const frames = raw.lines.length === 0 ? places :
    places.map(place => place < functionCount ? place : raw.lines[place - functionCount][0]);
  return {count: raw.stackCount, start, places, frames};
}

function unpackSamples(raw) {
  const next = numberReader(raw.samples), count = raw.sampleCount;
  const samples = {count, stack: new Uint32Array(count), thread: new Uint32Array(count),
                   bucket: new Uint32Array(count), state: new Uint8Array(count),
                   value: new Float64Array(count)};
  for (let i = 0; i < count; i++) {
    samples.stack[i] = next();
    samples.thread[i] = next();
    samples.bucket[i] = next();
    samples.state[i] = next();
    samples.value[i] = next();
  }
  return samples;
}

function readProfile() {
  const raw = JSON.parse(document.getElementById("data").textContent);
  const stacks = unpackStacks(raw), samples = unpackSamples(raw);
  const threads = raw.threads.map(([pid, tid, comm]) => ({pid, tid, comm, value: 0}));
  for (let i = 0; i < samples.count; i++) threads[samples.thread[i]].value += samples.value[i];
  return {
    ...raw,
    stacks,
    hasIncomplete: stacks.frames.includes(raw.kinds.indexOf(Kind.incomplete)),
    samples,
    threads,
    lines: raw.lines.map(([fn, file, line]) => ({fn, file, line})),
  };
}

const profile = readProfile();
const kindOf = fn => profile.kinds[fn] & ~INLINED;
const isInlined = fn => (profile.kinds[fn] & INLINED) !== 0;
const moduleOf = fn => profile.modules[profile.moduleOf[fn]];
