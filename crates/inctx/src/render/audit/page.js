"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Children that are strings become text, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Turn n takes the stretch from n - 1 to n.
function placed(node, thread, from, length) {
  node.style.left = `${(100 * from) / thread.turns}%`;
  if (length) node.style.width = `${(100 * length) / thread.turns}%`;
  return node;
}

function lane(thread, name, marks) {
  const compactions = thread.compactions.map((turn) => placed(element("i", "compaction"), thread, turn - 1));
  const title = element("div", "name", name);
  title.title = name;
  const track = element("div", "track", ...compactions, element("i", "cursor"));
  marks.forEach((mark) => track.append(mark));
  track.addEventListener("click", (event) => {
    const box = track.getBoundingClientRect();
    const turn = Math.ceil(((event.clientX - box.left) / box.width) * thread.turns);
    if (!event.target.closest("button")) show(thread, Math.max(turn, 1));
  });
  return element("div", "lane", title, track);
}

function ticks(thread, zoom) {
  const rough = thread.turns / (10 * zoom);
  const power = 10 ** Math.max(Math.floor(Math.log10(rough)), 0);
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const turns = Array.from({ length: Math.floor(thread.turns / step) }, (_, at) => (at + 1) * step);
  // A long number at the very end would be cut in half.
  const fitting = turns.filter((turn) => step === 1 || turn < thread.turns - step / 4);
  return fitting.map((turn) => placed(element("span", "tick", String(turn)), thread, turn - 0.5));
}

function bars(thread, loads) {
  const versions = [...new Set(loads.map((load) => load.text))];
  return loads.map((load) => {
    const startsWithOthers = loads.some((other) => other !== load && other.first === load.first);
    const version = startsWithOthers ? 0 : versions.indexOf(load.text) % 2;
    const bar = element("i", `bar v${version}${load.is_cut ? " cut" : ""}${load.is_predicted ? " predicted" : ""}`);
    bar.title = `${load.label}: turns ${load.first}–${load.last} (${load.details})`;
    return placed(bar, thread, load.first - 1, load.last - load.first + 1);
  });
}

const isFaulty = (write) => write.findings.length > 0 || write.rules.some(([, , isLacked]) => isLacked);

function writeMark(thread, write) {
  const mark = element("button", isFaulty(write) ? "write faulty" : "write");
  mark.title = mark.ariaLabel = `Turn ${write.turn}: ${write.file}`;
  mark.addEventListener("click", () => show(thread, write.turn, write));
  write.mark = mark;
  return placed(mark, thread, write.turn - 0.5);
}

// One stepped shape for the whole lane, so that it costs the same at any number of turns.
function cacheLane(thread, name, column, marks) {
  const most = Math.max(...thread.usage.map(([input]) => input));
  const corners = thread.usage.flatMap((counts, at) => [at, at + 1].map((x) => `${(100 * x) / thread.turns}% ${100 - (100 * counts[column]) / most}%`));
  const shape = element("i", `tokens column${column}`);
  shape.style.clipPath = `polygon(0 100%, ${corners.join(", ")}, 100% 100%)`;
  return lane(thread, name, [shape, ...marks]);
}

function cacheLanes(thread) {
  const marks = thread.misses.map(({ turn, line, finding }) => {
    const mark = element("button", finding ? "miss faulty" : "miss");
    mark.title = mark.ariaLabel = `Turn ${turn} ${line}`;
    mark.addEventListener("click", () => show(thread, turn));
    return placed(mark, thread, turn - 0.5);
  });
  if (!marks.length && !thread.usage.some(([, read, written]) => read || written)) return [];
  return [cacheLane(thread, "cache reads", 1, marks), cacheLane(thread, "cache writes", 2, [])];
}

function draw(thread, at) {
  const lanes = Map.groupBy(thread.loads, (load) => load.lane);
  // A rule that never arrived has a lane too, and it is empty.
  for (const [path, , isLacked] of thread.writes.flatMap((write) => write.rules)) {
    if (isLacked && !lanes.has(path)) lanes.set(path, []);
  }
  // Later marks lie on top, so a fault is not hidden among many writes.
  const writes = thread.writes.toSorted((one, other) => isFaulty(one) - isFaulty(other));
  const children = data.threads.slice(1).filter(() => at === 0).map((child) => {
    const mark = placed(element("button", "bar child"), thread, Math.max(child.parent_turn - 1, 0), 1);
    mark.title = mark.ariaLabel = `Subagent ${child.kind ?? child.name}`;
    mark.addEventListener("click", () => child.section?.scrollIntoView());
    return mark;
  });
  thread.axis = lane(thread, "turn", ticks(thread, 1));
  const rows = [
    thread.axis,
    lane(thread, "writes", writes.map((write) => writeMark(thread, write))),
    ...(children.length ? [lane(thread, "subagents", children)] : []),
    ...[...lanes].map(([name, loads]) => lane(thread, name, bars(thread, loads))),
    ...cacheLanes(thread),
  ];
  const title = at === 0 ? "Session" : `Subagent ${thread.kind ?? thread.name}, from turn ${thread.parent_turn}`;
  const scroller = element("div", "scroller", element("div", "lanes", ...rows));
  thread.section = element("section", "", element("h2", "", title), scroller);
  return thread.section;
}

function row(tag, word, className, ...rest) {
  return element(tag, "row", element("span", className, word), element("span", "", ...rest));
}

function heldRow(load) {
  const summary = element("summary", "", load.label, " ", element("small", "", load.details));
  return element("details", "", summary, element("pre", "", data.texts[load.text]));
}

function show(thread, turn, write) {
  document.querySelectorAll(".cursor").forEach((cursor) => (cursor.hidden = true));
  for (const cursor of thread.section.querySelectorAll(".cursor")) placed(cursor, thread, turn - 1, 1).hidden = false;
  document.querySelector(".chosen")?.classList.remove("chosen");
  write?.mark.classList.add("chosen");

  const parts = [element("h2", "", write ? `Turn ${turn}: ${write.file}` : `Turn ${turn}`)];
  for (const other of thread.writes.filter((other) => other.turn === turn && other !== write)) {
    parts.push(row("button", "wrote", isFaulty(other) ? "bad" : "good", other.file));
    parts.at(-1).addEventListener("click", () => show(thread, turn, other));
  }
  if (write?.rules.length) parts.push(element("h3", "", "Rules for this file"));
  for (const [path, state, isLacked] of write?.rules ?? []) {
    parts.push(row("p", state, isLacked ? "bad" : state === "unknown" ? "dim" : "good", path));
  }
  const miss = thread.misses.find((one) => one.turn === turn);
  for (const { kind, path, message, fix } of [...(write?.findings ?? []), ...(miss?.finding ? [miss.finding] : [])]) {
    parts.push(element("h3", "", `${kind}: ${path}`), element("p", "", message), element("p", "dim", fix));
  }
  const [input, read, written] = thread.usage[turn - 1].map((count) => count.toLocaleString("en"));
  if (input !== "0") parts.push(element("h3", "", "Tokens"), element("p", "", `${input} sent: ${read} read from the cache, ${written} written to it.`));
  if (miss && !miss.finding) parts.push(element("p", "dim", `It ${miss.line}.`));
  const held = thread.loads.filter((load) => load.first <= turn && turn <= load.last);
  const entries = held.filter((load) => load.is_entry);
  parts.push(element("h3", "", "What the request held"), ...held.filter((load) => !load.is_entry).map(heldRow));
  if (!held.length) parts.push(element("p", "dim", "No instructions are recorded."));
  if (entries.length) {
    parts.push(element("details", "", element("summary", "", `${entries.length} listed by name`), ...entries.map(heldRow)));
  }
  byId("detail").replaceChildren(...parts);
}

const threads = data.threads.filter((thread) => thread.turns > 0);
document.title = `inctx audit: ${data.title}`;
document.querySelector("h1").textContent = data.title;
byId("about").textContent = data.about;
byId("threads").append(...threads.map(draw));

// One row for each fault, which leads to the first write that it affected.
const all = threads.flatMap((thread) => [
  ...thread.writes.flatMap((write) => write.findings.map((finding) => ({ thread, write, turn: write.turn, ...finding }))),
  ...thread.misses.filter(({ finding }) => finding).map(({ turn, finding }) => ({ thread, turn, ...finding })),
]);
byId("findings").append(element("h2", "", all.length ? "Findings" : "No findings"));
for (const [{ thread, write, turn, kind, path }, ...more] of Map.groupBy(all, (one) => `${one.kind} ${one.path}`).values()) {
  const where = ` ${write ? `${write.file}, ` : ""}turn ${turn}${more.length ? `, and ${more.length} more` : ""}`;
  const button = row("button", kind, "bad", path, element("small", "", where));
  button.addEventListener("click", () => show(thread, turn, write));
  byId("findings").append(button);
}
byId("findings").append(...data.notes.map((note) => element("p", "dim", note)));

byId("zoom").addEventListener("input", ({ target }) => {
  const zoom = 2 ** target.value;
  byId("threads").style.setProperty("--zoom", zoom);
  for (const thread of threads) {
    thread.axis.querySelectorAll(".tick").forEach((tick) => tick.remove());
    thread.axis.lastChild.append(...ticks(thread, zoom));
  }
});
if (all.length) show(all[0].thread, all[0].turn, all[0].write);
else if (threads.length) show(threads[0], threads[0].turns);
