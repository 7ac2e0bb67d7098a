// A person's episode. The server keeps nothing of it: each request has the case and every move so far.

import {card, desk} from "./cards.js";
import {amount, byId, make} from "./elements.js";

const PATIENCE = 120000; // milliseconds; a judge may have to score the episode
const form = byId("begin");

export function offerGroups(groups) {
  if (form.group.length === 0) form.group.append(new Option("any", "all"), ...groups.map(group => new Option(group)));
}

export async function begin(seed, group) {
  await play({seed, group, moves: []});
  byId("play").scrollIntoView({block: "nearest"});
}

async function play(request) {
  const controls = byId("playing").querySelector("fieldset") ?? {};
  controls.disabled = true;
  try {
    const response = await fetch("ui/play", {method: "POST", body: JSON.stringify(request), signal: AbortSignal.timeout(PATIENCE)});
    const view = await response.json();
    if (!response.ok) throw new Error(view.detail);
    byId("playing").replaceChildren(...view.review ? review(request, view.review) : turn(request, view));
    byId("playing").querySelector(".moves button")?.focus({preventScroll: true});
    byId("refused").hidden = true;
  } catch (error) {
    byId("refused").textContent = `That was not played: ${error.message}`;
    byId("refused").hidden = false;
  }
  controls.disabled = false;
}

function button(label, onclick) {
  return Object.assign(make("button", {}, label), {onclick});
}

function turn(request, view) {
  const choose = move => button(move.query || move.action_type, () => play({...request, moves: [...request.moves, move]}));
  const byVerb = Map.groupBy(view.legal, move => move.action_type);
  return [
    make("details", {}, make("summary", {}, "The instructions that a model gets"), view.instructions),
    ...view.dialogue.map((text, i) => make("p", {class: i % 2 ? "said" : ""}, text)),
    ...view.desk ? desk(view.desk) : [],
    make("fieldset", {}, [...byVerb].map(([verb, moves]) => make("div", {class: "moves"}, moves[0].query && make("b", {}, verb), moves.map(choose)))),
    make("p", {class: "faint"}, `Seed ${request.seed}. Turns left: ${view.turns_left}.`),
  ];
}

function review(request, {yours, oracle, terms}) {
  const row = (attributes, tag, name, ...figures) =>
    make("tr", attributes, make(tag, {}, name), figures.map(figure => make(tag, {class: "number"}, figure)));
  const players = oracle ? [yours, oracle] : [yours];
  const both = read => players.map(episode => amount(read(episode.result)));
  return [
    make("div", {class: "grid"}, card(yours, "You: ", "you"), oracle && card(oracle, "The oracle: ", "oracle")),
    make("table", {id: "pay"},
      row({}, "th", "term", "weight", ...["paid to you", "paid to the oracle"].slice(0, players.length)),
      terms.map(term => row({}, "td", term.label, String(term.weight), ...both(result => result.terms[term.label]))),
      row({class: "total"}, "td", "reward", "", ...both(result => result.reward))),
    make("p", {class: "faint"}, `Seed ${request.seed}. ${oracle ? "The oracle is best on average, and can be unlucky on one case." : "This environment has no oracle."}`),
    button("Play it again", () => begin(request.seed, request.group)),
  ];
}

form.onsubmit = event => {
  event.preventDefault();
  begin(form.seed.value === "" ? Math.floor(Math.random() * 1e6) : form.seed.valueAsNumber, form.group.value);
};
