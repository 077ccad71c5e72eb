// Numbers and names as text, and elements that hold it. Nothing here parses markup.

const byId = id => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function percent(part, whole) {
  const share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 0.005 ? "<0.01%" : share.toFixed(2) + "%";
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return `${value.toFixed(unit ? 2 : 0)} ${units[unit]}`;
}

const duration = ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const grouping = new Intl.NumberFormat("en-US");
const counted = (count, noun) => `${grouping.format(count)} ${noun}${count === 1 ? "" : "s"}`;

function amount(value) {
  if (profile.unit === "nanoseconds") return duration(value);
  if (profile.unit === "bytes") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  return counted(value, profile.unit === "events" ? "event" : "sample");
}

function labelOf(fn) {
  const mark = {[Kind.kernel]: " [k]", [Kind.jit]: " [jit]"}[kindOf(fn)] ?? "";
  return profile.names[fn] + mark + (isInlined(fn) ? " (inlined)" : "");
}

function shareCell(tag, part, whole) {
  const cell = element(tag, "share", part ? percent(part, whole) : "");
  cell.style.setProperty("--share", `${whole ? 100 * part / whole : 0}%`);
  cell.title = amount(part);
  return cell;
}

function nameCell(tag, className, text) {
  const cell = element(tag, className, text);
  cell.title = text;
  return cell;
}
