"use strict";
// The page reads without this script. It adds filtering, sorting, comparing and saving.

const byId = id => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const rows = all(".condition").map((element, i) => ({...data.conditions[i], element, place: i}));

// Strings become text nodes, so a label stays text.
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

// Filtering. A count's own filter is in the style sheet.

function filter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const flag = document.querySelector("#listed .anchor:target")?.id.replace("only-", "");
  let shown = 0;
  for (const row of rows) {
    const label = row.label.toLowerCase();
    row.element.hidden = !words.every(word => label.includes(word));
    shown += !row.element.hidden && (!flag || row.element.classList.contains(flag));
  }
  byId("shown").textContent = `${shown} of ${rows.length} shown.`;
}

// follow opens whatever a link has led to, and keeps it clear of the list's headings.
function follow() {
  const target = document.querySelector(":target");
  const head = document.querySelector(".head");
  if (head) document.documentElement.style.scrollPaddingTop = `${head.offsetHeight + 12}px`;
  for (const count of all(".counts a")) {
    const isCurrent = target?.classList.contains("anchor") && count.getAttribute("href") === `#${target.id}`;
    count.toggleAttribute("aria-current", Boolean(isCurrent));
  }
  if (target?.matches(".condition")) {
    if (target.hidden) byId("filter").value = "";
    target.querySelector("details").open = true;
  }
  if (target?.matches("#claims .anchor")) for (const claim of all(".claim")) claim.open = true;
  if (target?.matches("summary")) target.parentElement.open = true;
  if (rows.length > 0) filter();
  if (target?.matches(".condition")) target.scrollIntoView();
}

// Sorting. A third click restores the order.

function sort(header, column) {
  const first = column === 0 ? "ascending" : "descending";
  const second = column === 0 ? "descending" : "ascending";
  const order = {[first]: second, [second]: null, null: first}[header.getAttribute("aria-sort")];
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  if (order) header.setAttribute("aria-sort", order);

  const sign = order === "ascending" ? 1 : -1;
  const collator = new Intl.Collator(undefined, {numeric: true});
  const compare = (a, b) => {
    if (!order) return 0;
    if (column === 0) return sign * collator.compare(a.label, b.label);
    const x = a.sortBy[column - 1], y = b.sortBy[column - 1];
    return (x === null) - (y === null) || sign * (x - y);
  };
  const sorted = rows.toSorted((a, b) => compare(a, b) || a.place - b.place);
  header.closest(".list").append(...sorted.map(row => row.element));
}

// Comparing. The intervals are those of the Go package stats: Mean, or on held-out rows Crossed.

const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const mean = numbers => sum(numbers) / numbers.length;
const criticalT = degrees => data.t[Math.min(Math.floor(degrees), data.t.length - 1)];
const signed = number => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(3);

function varianceOfMean(numbers) {
  const centre = mean(numbers);
  return sum(numbers.map(number => (number - centre) ** 2)) / (numbers.length - 1) / numbers.length;
}

// halfInterval takes a difference for each seed, and perhaps its parts by block of rows.
function halfInterval(differences, parts) {
  const bySeeds = varianceOfMean(differences), seedDegrees = differences.length - 1;
  const ofSeeds = criticalT(seedDegrees) * Math.sqrt(bySeeds);
  const blocks = (parts?.[0] ?? []).map((_, block) => parts.map(of => of[block])).filter(block => block.some(Boolean));
  const byRows = sum(blocks.map(block => mean(block) ** 2 - varianceOfMean(block))) * blocks.length / (blocks.length - 1);
  if (!(byRows > 0 && blocks.length > 1)) return ofSeeds;
  const degrees = (byRows + bySeeds) ** 2 / (byRows ** 2 / (blocks.length - 1) + bySeeds ** 2 / seedDegrees);
  return Math.max(ofSeeds, criticalT(degrees) * Math.sqrt(byRows + bySeeds));
}

// describeDifference takes, for each common seed, its place in both conditions.
function describeDifference(metric, first, second, pairs) {
  const differences = pairs.map(([i, j]) => first.metrics[metric][i] - second.metrics[metric][j]);
  const hasParts = first.parts[metric] && second.parts[metric];
  const parts = hasParts && pairs.map(([i, j]) => first.parts[metric][i].map((part, k) => part - second.parts[metric][j][k]));
  const difference = mean(differences), half = halfInterval(differences, parts);
  const interval = half > 1e-9 ? `95% interval ${signed(difference - half)} to ${signed(difference + half)}` : "no interval";
  const ahead = differences.filter(one => one > 0).length;
  return make("li", `${metric}: `, make("strong", signed(difference)), ` (${interval}); higher on ${ahead} of ${pairs.length} seeds`);
}

let picked = [];

function pick(row, isPicked) {
  picked = picked.filter(other => other !== row).concat(isPicked ? [row] : []);
  if (picked.length > 2) picked.shift().element.querySelector("input").checked = false;
  const panel = byId("comparison");
  panel.hidden = picked.length === 0;
  if (picked.length < 2) return panel.replaceChildren(`Tick another to compare it with ${picked[0]?.label}.`);

  const [first, second] = picked;
  const places = new Map(second.seeds.map((seed, j) => [seed, j]));
  const pairs = first.seeds.flatMap((seed, i) => places.has(seed) ? [[i, places.get(seed)]] : []);
  const metrics = ["value", "high-risk value", "asks"].filter(metric => first.metrics[metric] && second.metrics[metric]);
  const caveat = "Exploratory: chosen after seeing the results, and not corrected for that. To confirm it, claim it and run fresh seeds.";
  panel.replaceChildren(
    make("p", make("strong", first.label), " minus ", make("strong", second.label), ", paired by seed"),
    pairs.length ? make("ul", ...metrics.map(metric => describeDifference(metric, first, second, pairs))) : make("p", "They have no seed in common."),
    make("small", caveat, first.env === second.env ? "" : " These are in different environments."));
}

// Saving a figure.

function download(name, address) {
  Object.assign(make("a"), {download: name, href: address}).click();
}

async function save(figure, format) {
  const svg = figure.querySelector("svg");
  const address = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
  if (format === "svg") return download(`${figure.id}.svg`, address);
  const image = Object.assign(new Image(), {src: address});
  await image.decode();
  const scale = 300 / 96; // dots an inch, over pixels an inch
  const canvas = Object.assign(make("canvas"), {width: image.width * scale, height: image.height * scale});
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  download(`${figure.id}.png`, canvas.toDataURL());
}

document.documentElement.classList.add("has-script");
for (const element of all(".scripted")) element.hidden = false;
for (const button of all("[data-save]")) button.onclick = () => save(button.closest("figure"), button.dataset.save);
for (const row of rows) row.element.onchange = event => pick(row, event.target.checked);
all(".head > *").forEach((header, column) => {
  header.replaceChildren(Object.assign(make("button", header.textContent), {onclick: () => sort(header, column)}));
});
byId("filter")?.addEventListener("input", filter);
// A link to where the address already points changes nothing that the browser would tell of.
addEventListener("click", event => event.target.closest("a")?.hash === location.hash && location.hash && setTimeout(follow));
addEventListener("hashchange", follow);
addEventListener("load", follow);
