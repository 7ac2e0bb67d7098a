// The board follows what the server's clients play.

import {card} from "./cards.js";
import {amount, byId, make} from "./elements.js";
import {begin, follow} from "./play.js";

const WINDOW = 25; // episodes in a running mean
const PATIENCE = 3000; // milliseconds, after which the server counts as hung

const mean = values => values.reduce((a, b) => a + b, 0) / values.length;
const running = values => values.map((_, i) => mean(values.slice(Math.max(i + 1 - WINDOW, 0), i + 1)));
const none = text => make("p", {class: "faint"}, text);

function chart(first, lines) {
  const count = lines[0].values.length;
  if (count < 2) return none("Waiting for two episodes to finish.");
  const series = lines.map(line => running(line.values));
  const low = Math.min(...series.flat()), high = Math.max(...series.flat(), low + 1e-3);
  const x = i => 52 + 282 * i / (count - 1), y = value => 112 - 88 * (value - low) / (high - low);
  return make("svg", {viewBox: "0 0 340 134", role: "img", "aria-label": lines.map(line => line.name).join(" and ")},
    [low, high].flatMap(level => [
      make("line", {x1: 52, x2: 334, y1: y(level), y2: y(level), stroke: "#dfe3e8"}),
      make("text", {x: 46, y: y(level) + 4, "text-anchor": "end"}, level.toFixed(2))]),
    lines.flatMap((line, n) => {
      const stroke = {stroke: line.colour, "stroke-dasharray": line.dash ?? "", "stroke-width": 1.5, fill: "none"};
      return [make("polyline", {...stroke, points: series[n].map((value, i) => `${x(i)},${y(value)}`).join(" ")}),
        make("line", {...stroke, x1: 52 + 80 * n, x2: 70 + 80 * n, y1: 7, y2: 7}), make("text", {x: 75 + 80 * n, y: 11}, line.name)];
    }),
    make("text", {x: 52, y: 129}, `episode ${first}`), make("text", {x: 334, y: 129, "text-anchor": "end"}, `${first + count - 1}`));
}

function modes(points) {
  const counts = new Map();
  for (const mode of points.flatMap(point => point.modes ?? [])) counts.set(mode, (counts.get(mode) ?? 0) + 1);
  if (counts.size === 0) return none("None so far.");
  return make("table", {}, [...counts].sort((a, b) => a[0].localeCompare(b[0])).map(([mode, count]) => make("tr", {},
    make("td", {style: "width: 11.5rem"}, mode), make("td", {}, make("progress", {value: count, max: points.length})),
    make("td", {style: "width: 3rem; text-align: right; white-space: nowrap"}, `${Math.round(100 * count / points.length)}%`))));
}

function clientCard(episode) {
  const result = episode.result;
  const replay = result && make("button", {class: "link"}, "play this case");
  if (replay) replay.onclick = () => begin(episode.seed, result.group);
  const seed = episode.seed === undefined ? "seed hidden until it ends" : `seed ${episode.seed}`;
  return card(episode, `${episode.number}. `, "agent", make("p", {class: "faint"}, `${seed}, id ${episode.id} `, replay));
}

// A card that has not changed stays in the page, with its scroll position and any selected text.
const drawn = new Map(); // by the episode's number: its JSON and its element

function fill(id, episodes, empty) {
  const list = byId(id);
  const elements = (episodes ?? []).toReversed().map(episode => drawn.get(episode.number).element);
  for (const child of [...list.children]) if (!elements.includes(child)) child.remove();
  elements.forEach((element, i) => list.children[i] === element || list.insertBefore(element, list.children[i]));
  if (elements.length === 0) list.append(none(empty));
}

// A card that has changed keeps its position too, unless its reader was following its end.
function drawCards(view) {
  const episodes = [...view.live ?? [], ...view.done ?? []];
  const positions = new Map();
  for (const episode of episodes) {
    const old = drawn.get(episode.number), text = JSON.stringify(episode);
    if (old?.text === text) continue;
    const element = clientCard(episode), box = old?.element.querySelector(".scroll");
    const follows = box ? box.scrollTop + box.clientHeight >= box.scrollHeight - 2 : !episode.result;
    positions.set(element.querySelector(".scroll"), follows ? 1e9 : box?.scrollTop ?? 0);
    drawn.set(episode.number, {text, element});
  }
  fill("live", view.live, "No episode is under way.");
  fill("done", view.done, "None yet. Connect an OpenEnv client to this address.");
  for (const [box, top] of positions) box.scrollTop = top;
  for (const [number, {element}] of drawn) if (!element.isConnected) drawn.delete(number);
}

const latestOf = (episodes, all) => episodes?.length < all ? `the latest ${episodes.length} of ${all}` : "";

function draw(view) {
  const points = view.points ?? [], first = view.finished - points.length + 1;
  const column = name => points.map(point => point[name]);
  const hasOracle = !column("oracle_value").includes(null);
  const tiles = [[view.sessions, "sessions"], [view.finished, "finished"], [view.abandoned, "abandoned"]];
  if (points.length > 0) {
    tiles.push([amount(mean(column("value"))), `value, last ${points.length}`]);
    if (hasOracle) tiles.push([amount(mean(column("oracle_value"))), "oracle's, same cases"]);
    if (view.questions) tiles.push([mean(column("asks")).toFixed(2), "questions"]);
  }
  byId("env").textContent = view.env;
  byId("reward").textContent = `Reward: ${view.reward || "none"}. Lines are means of ${WINDOW} episodes.`;
  byId("tiles").replaceChildren(...tiles.map(([figure, label]) => make("div", {}, make("b", {}, figure), label)));
  byId("values").replaceChildren(chart(first, [
    {name: "agent", colour: "#0072b2", values: column("value")}, {name: "oracle", colour: "#1b1f24", dash: "4 3", values: column("oracle_value")}].slice(0, hasOracle ? 2 : 1)));
  byId("asking").hidden = !view.questions;
  byId("asks").replaceChildren(chart(first, [{name: "agent", colour: "#0072b2", values: column("asks")}]));
  byId("modes").replaceChildren(modes(points));
  byId("earlier").hidden = view.earlier === 0;
  byId("earlier").textContent = `Stored before this server started: ${view.earlier}. The report has them too; this page has only those since.`;
  byId("live-count").textContent = latestOf(view.live, view.under_way);
  byId("done-count").textContent = latestOf(view.done, view.finished);
  follow(view);
  drawCards(view);
}

let shown = "";
async function poll() {
  let text = null;
  try {
    const response = await fetch("ui/episodes", {cache: "no-store", signal: AbortSignal.timeout(PATIENCE)});
    if (response.ok) text = await response.text();
  } catch {
    // The notice says so.
  }
  byId("lost").hidden = text !== null;
  setTimeout(poll, 300);
  if (text !== null && text !== shown) draw(JSON.parse(shown = text));
}
poll();
