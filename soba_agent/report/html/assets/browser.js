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
  row.arms = arms.map((arm) => {
    if (!arm) return null;
    const [outcome, judged, diagnoses, ending, turns] = arm;
    return { outcome, judged, diagnoses, ending, turns };
  });
  return row;
}

function line(at) {
  const [kind, label, text] = pool[at];
  return { kind, label, text: pool[text] };
}

function turnAt(at) {
  const [title, iteration, ...lines] = pool[at];
  return { title, iteration, lines: lines.map(line) };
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

function occurrences(text, value) {
  const literal = value.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "giu");
  return [...text.matchAll(whole)].map((match) => [match.index, match.index + match[0].length]);
}

function decorated(text, row, marked = []) {
  const places = (values) => values.flatMap((value) => occurrences(text, value));
  const at = (wanted) => row.values.flatMap((each) => each.filter(wanted).map(([, value]) => value));
  const layers = { marked, old: places(at((_, n) => !n)), new: places(at((_, n) => n)) };
  const cuts = [...new Set([0, text.length, ...Object.values(layers).flat(2)])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const within = (name) => layers[name].some(([from, to]) => from <= start && end <= to);
    const [piece, value] = [text.slice(start, end), ["old", "new"].find(within)];
    if (within("marked")) return element("mark", value, piece);
    return value ? element("span", value, piece) : piece;
  });
}

function chip(arm, source) {
  const text = arm ? `${SIGNS[arm.judged]} ${source}` : `– ${source}`;
  const made = element("span", `chip ${arm?.judged ?? "absent"}`, text);
  made.title = arm?.outcome ?? "not run";
  return made;
}

function endingCell(arm, source) {
  const said = (arm?.ending ?? []).map(line).map(({ kind, label, text }) =>
    element("p", kind, ...(label ? [element("b", "", `${label}:`), " "] : []), text),
  );
  const body = arm ? said : [element("p", "quiet", "This trial did not run.")];
  return element("div", "ending", element("h3", "", source), ...body);
}

// What we wrote is compared between the arms. The model's own words differ everywhere.
function turnCell(own, source, all, row) {
  if (!own) return element("div", "scene");
  const ofKind = (lines, kind) => lines.filter((other) => other.kind === kind);
  const lines = own.lines.map(({ kind, label, text }, at) => {
    const place = ofKind(own.lines.slice(0, at), kind).length;
    const versions = all.flatMap((each) => ofKind(each?.lines ?? [], kind)[place]?.text ?? []);
    const marked = kind === "user" || kind === "scripted" ? differences(text, versions) : [];
    const said = element("span", "said", ...decorated(text, row, marked));
    return element("div", `line ${kind}`, element("span", "who", label), said);
  });
  return element("div", "scene", element("div", "turn", `${source} · ${own.title}`), ...lines);
}

function sideBySide(row) {
  const grid = element("div", "arms", ...row.arms.map((arm, at) => endingCell(arm, row.sources[at])));
  grid.style.setProperty("--arms", row.arms.length);
  grid.tabIndex = 0;
  const longest = Math.max(...row.arms.map((arm) => arm?.turns.length ?? 0));
  const rounds = element("button", "", "Show every round");
  rounds.hidden = true;
  rounds.addEventListener("click", () => {
    for (const cell of grid.children) cell.hidden = false;
    rounds.hidden = true;
  });
  for (let turn = 0; turn < longest; turn++) {
    const all = row.arms.map((arm) => (turn < arm?.turns.length ? turnAt(arm.turns[turn]) : null));
    const cells = all.map((own, index) => turnCell(own, row.sources[index], all, row));
    if (all.every((own) => !own || own.iteration)) {
      for (const cell of cells) cell.hidden = true;
      rounds.hidden = false;
    }
    grid.append(...cells);
  }
  const values = row.values.flatMap((each) =>
    each.flatMap(([name, value], at) => [
      `${name} value `, element("span", at ? "new" : "old", value), at < each.length - 1 ? ", " : "; ",
    ]),
  );
  const about = element("p", "quiet", ...values, `${row.setting}.`);
  return [about, grid, rounds];
}

function entry(row) {
  const summary = element(
    "summary",
    "",
    element("span", "name", element("b", "", row.id), " ", row.entity),
    element("span", "quiet", row.summary),
    element("span", "chips", ...row.arms.map((arm, at) => chip(arm, row.sources[at]))),
  );
  const made = element("details", "quartet", summary);
  made.addEventListener("toggle", () => made.append(...sideBySide(row)), { once: true });
  return made;
}

const some = (test) => (row) => row.arms.some((arm) => arm && test(arm));
const lost = (diagnosis) => some((arm) => arm.diagnoses.includes(diagnosis));
const causes = new Set(rows.flatMap((row) => row.arms.flatMap((arm) => arm?.diagnoses ?? [])));
const pair = rows[0]?.pair ?? []; // the arms of the experiment's main contrast
const against = (...wanted) => [
  pair.map((source, at) => `${source} ${wanted[at]}`).join(", "),
  (row) => pair.length && pair.every((source, at) => row.arms[row.sources.indexOf(source)]?.judged === wanted[at]),
];
const ANSWERS = {
  "any wrong": some((arm) => arm.judged === "wrong"),
  "all right": (row) => row.arms.every((arm) => arm?.judged === "right"),
  "sources disagree": (row) =>
    new Set(row.arms.filter((arm) => arm && arm.judged !== "error").map((arm) => arm.outcome)).size > 1,
  ...Object.fromEntries([against("wrong", "right"), against("right", "wrong")]),
  "other or unparsed": some((arm) => /other|unparsed/.test(arm.outcome)),
  "an error": some((arm) => arm.judged === "error"),
  ...Object.fromEntries([...causes].sort().map((cause) => [`value ${cause.replace("_", " ")}`, lost(cause)])),
};

// Adds a menu, if it would offer a choice, and returns its test of a row.
function menu(name, choices, test) {
  if (!choices.length) return () => true;
  const select = element("select", "", ...["all", ...choices].map((text) => element("option", "", text)));
  select.name = name;
  document.getElementById("filters").append(element("label", "", name, select));
  return (row) => !select.selectedIndex || test(row, choices[select.selectedIndex - 1]);
}

function labelMenu(key) {
  const levels = [...new Set(rows.map((row) => row.menus.get(key)))].sort();
  return menu(key, levels.length > 1 ? levels : [], (row, level) => row.menus.get(key) === level);
}

const occurring = Object.keys(ANSWERS).filter((name) => rows.some(ANSWERS[name]));
const tests = [
  menu("answers", occurring, (row, name) => ANSWERS[name](row)),
  ...[...(rows[0]?.menus.keys() ?? [])].map(labelMenu),
];

function searcher(query) {
  if (!query) return () => true;
  const known = new Map();
  const has = (text) => text.toLowerCase().includes(query);
  const inLine = (at) => known.get(at) ?? known.set(at, has(line(at).text)).get(at);
  const inArm = (arm) => arm.ending.some(inLine) || arm.turns.some((at) => pool[at].slice(2).some(inLine));
  return (row) =>
    [row.entity, ...row.values.flat().map(([, value]) => value)].some(has) ||
    row.sources.some((source) => `${row.id}-${source}`.startsWith(query)) ||
    row.id.includes(query) ||
    some(inArm)(row);
}

const [list, more, search] = ["quartets", "more", "search"].map((id) => document.getElementById(id));
let matching = [];

function extend() {
  const shown = list.children.length;
  list.append(...matching.slice(shown, shown + PAGE).map(entry));
  more.hidden = list.children.length === matching.length;
}

function filter() {
  const all = [...tests, searcher(search.value.trim().toLowerCase())];
  matching = rows.filter((row) => all.every((test) => test(row)));
  document.getElementById("matches").textContent = `${matching.length} of ${rows.length} match`;
  list.replaceChildren();
  extend();
}

document.getElementById("filters").addEventListener("input", filter);
more.addEventListener("click", extend);
for (const link of document.querySelectorAll("[data-trial]"))
  link.addEventListener("click", () => {
    for (const select of document.querySelectorAll("#filters select")) select.selectedIndex = 0;
    search.value = link.dataset.trial;
    filter();
    const source = link.dataset.trial.replace(/^q\d+-/, "");
    const wrong = matching.findIndex((row) => row.arms[row.sources.indexOf(source)]?.judged === "wrong");
    list.children[Math.max(wrong, 0)]?.toggleAttribute("open", true);
  });
filter();
