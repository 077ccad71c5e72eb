// The search box, the thread filter and the buttons beside them.

// Throws a SyntaxError for a bad regular expression.
function functionsMatching(text, isRegex) {
  const pattern = new RegExp(isRegex ? text : text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  return Uint8Array.from(profile.names,
                         (name, fn) => kindOf(fn) !== Kind.thread && pattern.test(name));
}

function search(selection) {
  const text = byId("search").value;
  let matches = null, isValid = true;
  try {
    matches = text ? functionsMatching(text, byId("regex").checked) : null;
  } catch {
    isValid = false;
  }
  selection.setMatches(matches);
  byId("search").ariaInvalid = !isValid;
  if (!isValid) byId("matched").textContent = "Not a valid regular expression";
}

// Each is {label, members}: the busiest process first, and its threads after it.
function threadChoices(whole) {
  const {threads} = profile, values = threads.map(thread => thread.value);
  const processes = new Map(), choices = [{label: "All threads"}];
  for (const thread of [...values.keys()].sort((a, b) => values[b] - values[a])) {
    const {pid} = threads[thread];
    if (!processes.has(pid)) processes.set(pid, {pid, members: [], value: 0});
    processes.get(pid).members.push(thread);
    processes.get(pid).value += values[thread];
  }
  for (const {pid, members, value} of [...processes.values()].sort((a, b) => b.value - a.value)) {
    const isGroup = processes.size > 1 && members.length > 1;
    if (isGroup) choices.push({label: `Process ${pid} · ${percent(value, whole)}`, members});
    for (const thread of members) {
      const {comm, tid} = threads[thread];
      choices.push({label: `${isGroup ? "\u2003" : ""}${comm}${tid ? ` ${tid}` : ""} · ` +
                           percent(values[thread], whole), members: [thread]});
    }
  }
  return choices;
}

function connectThreadFilter(selection) {
  const list = byId("thread"), choices = threadChoices(selection.whole);
  for (const {label} of choices) list.append(new Option(label));
  list.disabled = profile.threads.length < 2;
  list.onchange = () => {
    const {members} = choices[list.selectedIndex];
    const flags = members ? new Uint8Array(profile.threads.length) : null;
    for (const thread of members ?? []) flags[thread] = 1;
    selection.setThreads(flags);
  };
}

function connectControls(selection, flame) {
  connectThreadFilter(selection);
  byId("search").oninput = byId("regex").onchange = () => search(selection);
  byId("invert").onchange = () => flame.setInverted(byId("invert").checked);
  byId("reset").onclick = () => {
    byId("search").value = "";
    byId("thread").selectedIndex = 0;
    byId("invert").checked = false;
    flame.setInverted(false);
    selection.setRange(null);
    selection.setThreads(null);
    search(selection);
  };
  document.onkeydown = event => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
    byId("search").select();
  };
}
