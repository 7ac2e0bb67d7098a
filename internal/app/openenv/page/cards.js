// A card shows one episode, move by move.

import {amount, make} from "./elements.js";

export function desk({place, places, spent, budget}) {
  const slots = Array.from({length: places}, (_, i) => make("span", {class: i < place ? "past" : i === place ? "now" : ""}, i + 1));
  return [make("p", {class: "queue"}, "queue ", slots),
    make("p", {class: spent > budget ? "bad" : ""}, `budget: ${spent} of ${budget} spent`, make("progress", {value: spent, max: budget}))];
}

const ticketRow = text => text && make("tr", {class: "ticket"}, make("th", {colspan: 2}, text));

function turnRows(turn) {
  const answer = turn.answer === null ? "" : `? ${turn.value ?? (turn.answer ? "yes" : "no")}`;
  const isPlain = turn.reply === "" || (!turn.fault && /^(\{.*\}|<action>[^<]*<\/action>)$/s.test(turn.reply));
  const agrees = turn.action === turn.oracle || (!turn.oracle && !turn.fault);
  return [ticketRow(turn.ticket), make("tr", {},
    make("td", {class: agrees ? "" : "bad"}, turn.fault ? `✗ ${turn.fault}` : turn.action + answer, !isPlain && make("small", {}, turn.reply)),
    make("td", {}, turn.action === turn.oracle && turn.oracle ? make("span", {class: "faint"}, "the same") : turn.oracle || "n/a"))];
}

// card takes the name of whoever plays, and anything to show under its title.
export function card(episode, title, player, ...about) {
  const result = episode.result;
  const outcome = result ? `value ${amount(episode.value)}, oracle ${result.oracle_value === null ? "n/a" : amount(result.oracle_value)}, reward ${amount(result.reward)}` : `value so far ${amount(episode.value)}`;
  return make("article", {},
    make("h3", {}, title, episode.family, result && result.state !== episode.family && ` → ${result.state} (${result.group} risk)`),
    about,
    make("p", {}, outcome),
    episode.modes && make("p", {class: "bad"}, episode.modes.join(", ")),
    episode.desk && desk(episode.desk),
    make("div", {class: "scroll"}, make("table", {},
      make("tr", {}, make("th", {}, player), make("th", {}, "the oracle, from there")),
      (episode.turns ?? []).flatMap(turnRows),
      ticketRow(episode.ticket),
      !result && make("tr", {}, make("td", {}, !episode.ticket && make("span", {class: "prompt"}, episode.prompt)), make("td", {}, episode.next)))));
}
