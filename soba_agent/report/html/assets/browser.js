// The transcript browser. Text reaches the page only as text nodes, never as markup.
"use strict";

const SIGNS = { right: "✓", wrong: "✗", error: "!", tie: "=", "not scored": "–" };
const PAGE = 20;
const MAX_DIFF = 800; // words

// Each quartet brings its new pool items and its rows, which refer to the pool by number.
const chunks = JSON.parse(document.getElementById("data").textContent);
const pool = chunks.flatMap(([items]) => items);
const rows = chunks.flatMap(([, packed]) => packed.map(unpack));

function unpack({ arms, ...labels }) {
  const row = Object.fromEntries(Object.entries(labels).map(([key, at]) => [key, pool[at]]));
  row.menus = new Map(row.menus);
  row.arms = arms.map((arm, at) => {
    if (!arm) return null;
    const [source, outcome, judged, outcomes, ending, turns] = arm;
    const id = `${row.id}-${row.names[at]}`;
    return { id, source: pool[source], outcome, judged, outcomes: [judged, ...pool[outcomes]], ending, turns };
  });
  return row;
}

function line(at) {
  const [kind, label, where] = pool[at];
  const text = pool[where];
  return { kind, label, text: Array.isArray(text) ? text.map((part) => pool[part]).join("") : text };
}

function turnAt(at) {
  const [title, folded, lines, unabridged] = pool[at];
  return { title, folded, lines: lines.map(line), unabridged };
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// The positions in `a` of a longest subsequence that it shares with `b`.
function shared(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      lengths[i][j] =
        a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
  const found = [];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) found.push(i++), j++;
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return found;
}

// The stretches of `text` that are not in every one of `versions`.
function differences(text, versions) {
  const split = (each) => [...each.matchAll(/[\p{L}\p{N}'’]+|\S/gu)].slice(0, MAX_DIFF);
  const [words, ...others] = [text, ...versions].map((each) => split(each).map(([word]) => word));
  const common = others.reduce((a, b) => shared(a, b).map((at) => a[at]));
  const same = new Set(shared(words, common));
  const stretches = [];
  split(text).forEach((word, at) => {
    if (same.has(at)) return;
    const end = word.index + word[0].length;
    if (at && !same.has(at - 1)) stretches.at(-1)[1] = end;
    else stretches.push([word.index, end]);
  });
  return stretches;
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const spans = (text, pattern) => [...text.matchAll(pattern)].map((match) => [match.index, match.index + match[0].length]);

function decorated(text, row, marked = []) {
  const whole = (value) => new RegExp(`(?<![\\p{L}\\p{N}])${literal(value)}(?![\\p{L}\\p{N}])`, "giu");
  const places = (wanted) => row.values.flatMap((each) => each.filter(wanted)).flatMap(([, value]) => spans(text, whole(value)));
  const found = search ? spans(text, search.pattern) : [];
  const layers = { marked, found, old: places((_, n) => !n), new: places((_, n) => n) };
  const cuts = [...new Set([0, text.length, ...Object.values(layers).flat(2)])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const within = (name) => layers[name].some(([from, to]) => from <= start && end <= to);
    const piece = text.slice(start, end);
    const classes = [["old", "new"].find(within), within("found") && "found"].filter(Boolean).join(" ");
    if (within("marked")) return element("mark", classes, piece);
    return classes ? element("span", classes, piece) : piece;
  });
}

// What the list shows. Each entry of the history keeps its own, so that Back restores it.
// query: the filters, as the address has them. open: the folds that the reader opened or closed.
let view = { query: "", shown: PAGE, open: {} };
let search = null;
const asked = (name) => new URLSearchParams(view.query).get(name);
const remember = () => history.replaceState(view, "");

// Its content is made only when it is first opened.
function fold(key, className, summary, content, isOpen) {
  const made = element("details", className, element("summary", "", ...summary));
  const fill = () => made.open && made.children.length === 1 && made.append(...content());
  let wasOpen = (made.open = view.open[key] ?? isOpen);
  fill();
  made.addEventListener("toggle", () => {
    fill();
    if (made.open === wasOpen || !made.isConnected) return;
    view.open[key] = wasOpen = made.open;
    remember();
  });
  return made;
}

function chip(arm, name) {
  const made = element("span", `chip ${arm?.judged ?? "absent"}`, `${arm ? SIGNS[arm.judged] : "–"} ${name}`);
  made.title = arm?.outcome ?? "not run";
  return made;
}

function endingCell(arm, name, row) {
  if (!arm) return element("div", "ending", element("h3", "", name), element("p", "quiet", "This trial did not run."));
  const link = element("a", "", arm.id);
  const play = ["protocol", "variant", "replicate"].map((key) => [key, row.menus.get(key)]);
  link.href = `#${new URLSearchParams([["trial", arm.id], ...play])}`.replace(/%2F|%3A/g, decodeURIComponent);
  link.title = "The address of this trial";
  const said = arm.ending.map(line).map(({ kind, label, text }) =>
    element("p", kind, ...(label ? [element("b", "", `${label}:`), " "] : []), text),
  );
  return element("div", "ending", element("h3", "", link), ...said);
}

function lineElement({ kind, label, text }, row, marked) {
  const said = element("span", "said", ...decorated(text, row, marked));
  return element("div", `line ${kind}`, element("span", "who", label), said);
}

// What we wrote is compared between the arms. The model's own words differ everywhere.
function turnCell(own, name, all, row, key) {
  if (!own) return element("div", "scene");
  const ofKind = (lines, kind) => lines.filter((other) => other.kind === kind);
  const lines = own.lines.map((each, at) => {
    const place = ofKind(own.lines.slice(0, at), each.kind).length;
    const versions = all.flatMap((other) => ofKind(other?.lines ?? [], each.kind)[place]?.text ?? []);
    return lineElement(each, row, ["user", "scripted"].includes(each.kind) ? differences(each.text, versions) : []);
  });
  if (own.unabridged.length) {
    const whole = () => own.unabridged.map((at) => lineElement(line(at), row));
    lines.push(fold(key, "unabridged", ["Shortened texts in full"], whole, own.unabridged.some((at) => search?.inLine(at))));
  }
  return element("div", "scene", element("div", "turn", `${name} · ${own.title}`), ...lines);
}

function cells(row, cell) {
  const made = row.arms.map((arm, at) => cell(arm, row.names[at], at));
  made.forEach((each, at) => each.classList.toggle("target", row.arms[at]?.id === asked("trial")));
  return element("div", "cells", ...made);
}

// The arms that the filters chose decide which steps are unfolded: the wrong ones, if any is.
function sideBySide(row, key) {
  const chosen = row.arms.filter((arm) => isChosen(arm, row));
  const wrong = chosen.filter((arm) => ["wrong", "error"].includes(arm.judged));
  const leading = wrong.length ? wrong : chosen;
  const grid = element("div", "arms", cells(row, (arm, name) => endingCell(arm, name, row)));
  grid.style.setProperty("--arms", row.arms.length);
  grid.tabIndex = 0;
  grid.addEventListener("scroll", () => grid.style.setProperty("--scrolled", `${grid.scrollLeft}px`));
  for (let step = 0; row.arms.some((arm) => step < arm?.turns.length); step++) {
    const of = (arm) => (step < arm?.turns.length ? turnAt(arm.turns[step]) : null);
    const [all, own] = [row.arms.map(of), leading.map(of).filter(Boolean)];
    const deciding = own.length ? own : all.filter(Boolean);
    const content = () => [cells(row, (_, name, at) => turnCell(all[at], name, all, row, `${key}/${step}/${at}`))];
    if (deciding.every((turn) => turn.folded)) {
      const isFound = chosen.some((arm) => step < arm.turns.length && search?.inTurn(arm.turns[step]));
      grid.append(fold(`${key}/${step}`, "step", [deciding[0].title.split(":")[0]], content, isFound));
    } else grid.append(...content());
  }
  const values = row.values.flatMap((each) =>
    each.flatMap(([name, value], at) => [
      `${name} value `, element("span", at ? "new" : "old", value), at < each.length - 1 ? ", " : "; ",
    ]),
  );
  const [steps, unfold] = [grid.querySelectorAll(".step"), element("button", "", "Unfold every step")];
  unfold.hidden = !steps.length;
  unfold.addEventListener("click", () => steps.forEach((each) => (each.open = true)));
  return [element("p", "quiet", ...values, `${row.setting}.`), grid, unfold];
}

function entry(row) {
  const summary = [
    element("span", "name", element("b", "", row.id), " ", row.entity),
    element("span", "quiet", row.summary),
    element("span", "chips", ...row.arms.map((arm, at) => chip(arm, row.names[at]))),
  ];
  const key = rows.indexOf(row);
  return fold(key, "quartet", summary, () => sideBySide(row, key), Boolean(asked("trial")) && row === matching[0]);
}

// Case and spacing do not count.
function searcher(query) {
  const pattern = new RegExp(query.split(/\s+/).map(literal).join("\\s+"), "giu");
  const has = (text) => text.search(pattern) >= 0;
  const known = new Map();
  const once = (test) => (at) => known.get(at) ?? known.set(at, test(at)).get(at);
  const inLine = once((at) => {
    const { label, text } = line(at);
    return has(`${label} ${text}`) || has(`${label}: ${text}`);
  });
  const inTurn = once((at) => has(pool[at][0]) || pool[at].slice(2).flat().some(inLine));
  const inArm = (arm, row) =>
    [arm.id, row.entity, ...row.values.flat().map(([, value]) => value)].some(has) ||
    arm.ending.some(inLine) ||
    arm.turns.some(inTurn);
  return { pattern, inLine, inTurn, inArm };
}

const [filters, list, more, matches] = ["filters", "quartets", "more", "matches"].map((id) => document.getElementById(id));
const ARM = filters.dataset.arm; // what this run calls one
const trials = rows.flatMap((row) => row.arms.filter(Boolean));
const pair = rows[0].pair; // the arms of the experiment's main contrast
const against = (...wanted) => [
  pair.map((source, at) => `${source} ${wanted[at]}`).join(", "),
  (row) => pair.length && pair.every((source, at) => row.arms.find((arm) => arm?.source === source)?.judged === wanted[at]),
];
const OF_A_ROW = new Map([
  ["all right", (row) => row.arms.every((arm) => arm?.judged === "right")],
  [`${ARM}s disagree`, (row) => new Set(row.arms.filter((arm) => arm && arm.judged !== "error").map((arm) => arm.outcome)).size > 1],
  against("wrong", "right"),
  against("right", "wrong"),
]);
const TESTS = new Map([
  ["trial", (id, arm) => arm.id === id],
  ["search", (_, arm, row) => !search || search.inArm(arm, row)],
  [ARM, (source, arm) => arm.source === source],
  ["outcome", (name, arm, row) => OF_A_ROW.get(name)?.(row) ?? arm.outcomes.includes(name)],
]);
let wanted = [];
let matching = [];

// One and the same trial must pass every filter.
function isChosen(arm, row) {
  return arm && wanted.every(([name, level]) => TESTS.get(name)?.(level, arm, row) ?? row.menus.get(name) === level);
}

// A menu is added only if it offers a choice.
function addMenu(name, levels) {
  const choices = [...new Set(levels)].filter(Boolean);
  if (choices.length < 2) return;
  const select = element("select", "", new Option("all", ""), ...choices.map((text) => new Option(text, text)));
  Object.assign(select, { name, autocomplete: "off" });
  filters.append(element("label", "", name, select));
}

const sorted = (levels) => levels.sort(new Intl.Collator("en", { numeric: true }).compare);
addMenu("outcome", [
  ...["wrong", ...Object.keys(SIGNS)].filter((word) => trials.some((arm) => arm.judged === word)),
  ...sorted(trials.flatMap((arm) => arm.outcomes.slice(1))),
  ...[...OF_A_ROW].filter(([, test]) => rows.some(test)).map(([name]) => name),
]);
addMenu(ARM, trials.map((arm) => arm.source));
for (const key of rows[0].menus.keys()) addMenu(key, sorted(rows.map((row) => row.menus.get(key))));
const controls = [...filters.querySelectorAll("[name]")];

function extend() {
  list.append(...matching.slice(list.children.length, view.shown).map(entry));
  more.hidden = list.children.length === matching.length;
}

function show(next) {
  view = next;
  wanted = [...new URLSearchParams(view.query)].filter(([, level]) => level);
  search = asked("search")?.trim() ? searcher(asked("search").trim()) : null;
  for (const each of controls) if (each.value !== (asked(each.name) ?? "")) each.value = asked(each.name) ?? "";
  matching = rows.filter((row) => row.arms.some((arm) => isChosen(arm, row)));
  const isMissing = asked("trial") && !matching.length;
  matches.textContent = isMissing
    ? `This file lacks that play of ${asked("trial")}. Try “soba show”.`
    : `${matching.length} of ${rows.length} match`;
  document.getElementById("clear").hidden = !wanted.length;
  list.replaceChildren();
  extend();
}

// To the trial that the address names. If it has folded steps, on to the one that went wrong.
function reveal() {
  const target = list.querySelector(".ending.target");
  if (!target) return document.getElementById("transcripts").scrollIntoView();
  target.scrollIntoView({ inline: "start" });
  matches.scrollIntoView();
  list.querySelector(".step ~ .cells .target")?.scrollIntoView({ block: "nearest" });
  if (list.querySelector(".step")) list.querySelector(".target .lost")?.scrollIntoView({ block: "center" });
}

// An address with filters in it starts a new view. One of a section keeps the view that there is.
function arrive() {
  const query = location.hash.slice(1);
  if (history.state) return show(history.state);
  const isNew = query.includes("=");
  show(isNew ? { query, shown: PAGE, open: {} } : view);
  remember();
  if (isNew) reveal();
}

filters.addEventListener("input", (event) => {
  const query = String(new URLSearchParams(controls.filter((each) => each.value).map((each) => [each.name, each.value])));
  const isTyped = event.target.type === "search";
  const step = isTyped && view.isTyped ? "replaceState" : "pushState"; // one for all the keystrokes
  show({ query, shown: PAGE, open: {}, isTyped });
  history[step](view, "", `${location.href.split("#")[0]}#${query || "search="}`);
});
more.addEventListener("click", () => {
  view.shown += PAGE;
  extend();
  remember();
});
// A link to the address that the page already has makes no new entry, but must still lead there.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.href !== location.href || !location.hash.includes("=")) return;
  event.preventDefault();
  show({ ...view, open: {} });
  remember();
  reveal();
});
addEventListener("popstate", arrive);
arrive();
