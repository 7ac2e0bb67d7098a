// A person's episode. The server keeps nothing of it: each request has the case and every move so far.
// The tab keeps the last request, so that a reload goes on from there.

import {card, desk} from "./cards.js";
import {amount, byId, make} from "./elements.js";

const PATIENCE = 120000; // milliseconds; a judge may have to score the episode
const LARGEST_SEED = 2n ** 63n - 1n;
const form = byId("begin"), playing = byId("playing");

let game = null; // which one the server has
let latest = 0; // numbers the requests, so that an answer to an older one is dropped

// follow takes what the board says of the server, which may have been restarted.
export function follow(view) {
  if (view.game === game) return;
  game = view.game;
  form.group.replaceChildren(new Option("any", "all"), ...view.groups.map(group => new Option(group)));
  form.querySelector("button").disabled = false;
  const kept = JSON.parse(sessionStorage.getItem("play"));
  if (kept?.game === game) return play(kept);
  latest++;
  sessionStorage.removeItem("play");
  playing.replaceChildren();
  byId("instructions").hidden = true;
  if (kept) tell("Your episode has ended, since the server now has another environment or reward.");
}

// begin takes the seed as text, which keeps all its digits.
export async function begin(seed, group) {
  await play({game, seed, group, moves: []});
  playing.scrollIntoView({block: "nearest"});
}

function tell(message) {
  byId("refused").textContent = message;
  byId("refused").hidden = message === "";
}

async function send(request) {
  let response, view;
  try {
    response = await fetch("ui/play", {method: "POST", body: JSON.stringify(request), signal: AbortSignal.timeout(PATIENCE)});
    view = await response.json();
  } catch {
    throw new Error("the server does not answer. Once it runs again, you can go on from here");
  }
  if (!response.ok) throw new Error(view.detail);
  return view;
}

async function play(request) {
  const number = ++latest, controls = playing.querySelector("fieldset") ?? {};
  controls.disabled = true;
  try {
    const view = await send(request);
    if (number === latest) show(request, view);
  } catch (error) {
    if (number === latest) tell(`That was not played: ${error.message}.`);
  }
  controls.disabled = false;
}

function show(request, view) {
  sessionStorage.setItem("play", JSON.stringify(request));
  tell("");
  byId("instructions").hidden = false;
  byId("instructions").lastElementChild.textContent = view.instructions;
  playing.replaceChildren(...view.review ? review(request, view.review) : turn(request, view));
  playing.querySelector(".dialogue")?.scrollTo(0, 1e9);
  // The focus never goes to a button, where a second Enter would make a move.
  (playing.querySelector("fieldset") ?? playing).focus({preventScroll: true});
}

// The second click of a double-click was aimed at what stood there before.
function button(label, act, disabled = false) {
  return Object.assign(make("button", {}, label), {disabled, onclick: event => event.detail > 1 || act()});
}

function turn(request, view) {
  const choose = ({move, is_open}) =>
    button(move.query || move.action_type, () => play({...request, moves: [...request.moves, move]}), !is_open);
  const byVerb = Map.groupBy(view.offers, offer => offer.move.action_type);
  return [
    make("div", {class: "dialogue", role: "log", tabindex: 0}, view.dialogue.map((text, i) => make("p", {class: i % 2 ? "said" : ""}, text))),
    ...view.desk ? desk(view.desk) : [],
    make("fieldset", {tabindex: -1, "aria-label": "Your move"}, [...byVerb].map(([verb, offers]) =>
      make("div", {class: "moves"}, offers[0].move.query && make("b", {}, verb), offers.map(choose)))),
    make("p", {class: "faint"}, `Seed ${request.seed}. Turns left: ${view.turns_left}.`),
  ];
}

function review(request, {yours, oracle, terms}) {
  const row = (attributes, tag, name, ...figures) =>
    make("tr", attributes, make(tag, {}, name), figures.map(figure => make(tag, {class: "number"}, figure)));
  const players = oracle ? [yours, oracle] : [yours];
  const both = read => players.map(episode => amount(read(episode.result)));
  const paid = ({label, weight}) => both(result => result.terms[label] === null ? null : weight * result.terms[label]);
  return [
    make("div", {class: "grid"}, card(yours, "You: ", "you"), oracle && card(oracle, "The oracle: ", "oracle")),
    make("table", {id: "pay"},
      row({}, "th", "term, at its weight", ...["paid to you", "paid to the oracle"].slice(0, players.length)),
      terms.map(term => row({}, "td", `${term.weight} × ${term.label}`, ...paid(term))),
      row({class: "total"}, "td", "reward", ...both(result => result.reward))),
    make("p", {class: "faint"}, `Seed ${request.seed}. ${oracle ? "The oracle is best on average, and can be unlucky on one case." : "This environment has no oracle."}`),
    button("Play it again", () => begin(request.seed, request.group)),
  ];
}

form.onsubmit = event => {
  event.preventDefault();
  const typed = form.seed.value.trim() || String(Math.floor(Math.random() * 1e6));
  if (!/^\d+$/.test(typed) || BigInt(typed) > LARGEST_SEED) return tell(`A seed is a whole number from 0 to ${LARGEST_SEED}.`);
  begin(String(BigInt(typed)), form.group.value);
};
