// Puts the page together.

// The busiest commands.
function titleOf({threads}) {
  const sums = new Map();
  for (const {comm, value} of threads) if (comm) sums.set(comm, (sums.get(comm) ?? 0) + value);
  const comms = [...sums.keys()].sort((a, b) => sums.get(b) - sums.get(a));
  if (!comms.length) return "Profile";
  return comms.slice(0, 3).join(", ") + (comms.length > 3 ? ` and ${comms.length - 3} more` : "");
}

function showHeader() {
  byId("title").textContent = titleOf(profile);
  document.title = `${byId("title").textContent} · sonde`;
  byId("summary").textContent = profile.summary;
  byId("header-lines").textContent = profile.header.map(line => line.text).join("\n");
  for (const {text, isWarning} of profile.header)
    if (isWarning) byId("warnings").append(element("li", "", text));
}

showHeader();
const selection = new Selection();
const axis = new TimeAxis(selection);
axis.add(new ActivityTrack(selection));
profile.counters?.plots.forEach((plot, index) => axis.add(new CounterTrack(plot, index)));
const flame = new FlameGraph(selection);
new FunctionTable(selection, new FunctionDetails(selection));
connectControls(selection, flame);

function redraw() {
  drawLegend();
  axis.draw();
  flame.layOut();
}

redraw();
darkScheme.onchange = window.onresize = redraw;
