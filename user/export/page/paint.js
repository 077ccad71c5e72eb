// How each kind of frame looks. Each has a pattern or an outline as well as a colour.

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const FONT = "11px system-ui, sans-serif";
const TILE = 6;

const RISING = [[-1, 7, 7, -1]], FALLING = [[-1, -1, 7, 7]];
const LOOKS = {
  [Kind.native]: {legend: "Native", hue: 16, spread: 30, saturation: 88},
  [Kind.kernel]: {legend: "Kernel [k]", hue: 172, spread: 18, saturation: 48, strokes: RISING},
  [Kind.jit]: {legend: "JIT [jit]", hue: 88, spread: 30, saturation: 52, strokes: [[2, 3, 4, 3]]},
  [Kind.label]: {hue: 220, saturation: 6},
  [Kind.blocked]: {legend: "Blocked", hue: 214, saturation: 80, strokes: [[2.5, 0, 2.5, 6]]},
  [Kind.runnable]: {legend: "Runnable", hue: 256, saturation: 58, strokes: [[0, 2.5, 6, 2.5]]},
  [Kind.thread]: {legend: "Thread", hue: 220, saturation: 10},
  [Kind.incomplete]: {legend: "Incomplete stack", hue: 354, saturation: 75,
                      strokes: [...RISING, ...FALLING]},
};
const MATCH_LOOK = {hue: 308, saturation: 78};

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Sizes a canvas for the screen's pixels, which clears it, and returns a context in CSS pixels.
function clearedContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

// From 0 to 1, and the same for a name in every profile.
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 64); i++)
    hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 24) / 255;
}

class Painter {
  #patterns = new Map();
  #font = FONT;

  constructor(context) {
    this.context = context;
    this.isDark = darkScheme.matches;
    this.colours = Object.fromEntries(
      ["text", "muted", "rule", "page", "panel", "match", "blocked"].map(name => [name, colour(name)]));
  }

  pattern(kind) {
    if (!this.#patterns.has(kind)) {
      const tile = Object.assign(document.createElement("canvas"), {width: TILE, height: TILE});
      const pen = tile.getContext("2d");
      pen.strokeStyle = this.isDark ? "#0006" : "#fffa";
      pen.lineWidth = kind === Kind.jit ? 2 : 1;
      for (const [x0, y0, x1, y1] of LOOKS[kind].strokes) {
        pen.moveTo(x0, y0);
        pen.lineTo(x1, y1);
      }
      pen.stroke();
      this.#patterns.set(kind, this.context.createPattern(tile, "repeat"));
    }
    return this.#patterns.get(kind);
  }

  fill(style, {x, y, width, height}) {
    this.context.fillStyle = style;
    this.context.fillRect(x, y, width, height);
  }

  // `isMatch` is undefined without a search. With one, the frames that do not match fade.
  frame(box, {kind, inlined, shade = 0.5, isMatch, isAncestor, blockedShare}) {
    const {context, isDark} = this;
    const {hue, spread = 0, saturation} = isMatch ? MATCH_LOOK : LOOKS[kind];
    const fade = (inlined ? 11 : 0) + (isMatch === false || isAncestor ? 9 : 0);
    const strength = (isDark ? 0.72 : 1) * (isMatch === false ? 0.35 : 1);
    const tint = `${hue + Math.round(spread * (isDark ? shade * 0.7 : shade))} ` +
                 `${Math.round(saturation * strength)}%`;
    this.fill(`hsl(${tint} ${isDark ? 35 - fade * 0.8 : 72 + fade}%)`, box);
    if (box.width < 3) return;
    if (LOOKS[kind].strokes) this.fill(this.pattern(kind), box);
    if (inlined) {
      context.strokeStyle = `hsl(${tint} ${isDark ? 58 : 42}%)`;
      context.setLineDash([3, 2]);
      context.strokeRect(box.x + 0.5, box.y + 0.5, box.width - 1, box.height - 1);
      context.setLineDash([]);
    }
    if (blockedShare) this.underline(this.colours.blocked, box, blockedShare);
  }

  underline(style, box, share) {
    this.fill(style, {x: box.x, y: box.y + box.height - 2, width: box.width * share, height: 2});
  }

  label(box, text, {inlined, isMatch}) {
    const {context} = this, room = box.width - 7;
    const font = `${inlined ? "italic " : ""}${isMatch ? "bold " : ""}${FONT}`;
    if (font !== this.#font) context.font = this.#font = font;
    let shown = text.slice(0, room / 2), length = shown.length;
    for (let width; length > 1 && (width = context.measureText(shown).width) > room;) {
      length = Math.min(length - 1, Math.floor(length * room / width));
      shown = text.slice(0, length) + "…";
    }
    this.context.fillStyle = this.colours.text;
    context.fillText(shown, box.x + 4, box.y + box.height / 2);
  }

  focus(box) {
    const {context} = this;
    context.lineWidth = 2;
    context.strokeStyle = this.colours.text;
    context.strokeRect(box.x + 1, box.y + 1, Math.max(box.width - 2, 1), box.height - 2);
    context.lineWidth = 1;
  }
}

function drawLegend() {
  const box = {x: 0, y: 0, width: 26, height: 14}, present = new Set(profile.kinds);
  if (!profile.hasIncomplete) present.delete(Kind.incomplete);
  const entry = (text, draw) => {
    const canvas = element("canvas");
    draw(new Painter(clearedContext(canvas, box.width, box.height)));
    return element("li", "", canvas, text);
  };
  const entries = Object.values(Kind)
    .filter(kind => LOOKS[kind].legend && (present.has(kind) || present.has(kind | INLINED)))
    .map(kind => entry(LOOKS[kind].legend, painter => painter.frame(box, {kind})));
  if ([...present].some(kind => kind & INLINED))
    entries.push(entry("Inlined",
                       painter => painter.frame(box, {kind: Kind.native, inlined: true})));
  if (present.has(Kind.blocked))
    entries.push(entry("Share spent blocked",
                       painter => painter.frame(box, {kind: Kind.native, blockedShare: 0.6})));
  entries.push(entry("Too narrow to draw", painter => painter.fill(painter.colours.rule, box)));
  byId("legend").replaceChildren(...entries);
}
