// Says how often voting changes the answer, what that costs, and what to do next.

import { $, element } from "./dom.js";
import { compact, dollars, plural, rate, whole } from "./format.js";

const wideInterval = 0.1; // wider than this, the rate is too uncertain to act on
const rareChange = 0.01; // under this, there is little accuracy to gain

const shadowWords = { title: "Shadow votes", changed: "would have changed", added: "would add" };
const liveWords = { title: "Live votes", changed: "changed", added: "adds" };

// A cost is given in the first of these units that is known for at least half of the votes.
const units = [
  { name: "dollars", amount: dollars, measure: "cost" },
  { name: "tokens", amount: (n) => `${compact(n)} tokens`, measure: "tokens" },
  { name: "samples", amount: (n) => `${compact(n)} samples`, measure: "samples" },
];

function costSentence(effect, words) {
  const { name, amount, measure } = units.find((unit) => 2 * effect[unit.name].votes >= effect.votes);
  const { votes, first, extra } = effect[name];
  const perVote = extra / votes;
  // The interval of the rate gives that of the cost per changed answer.
  let text = `It ${words.added} ${amount(1000 * perVote)} per 1,000 calls, for ${(1 + extra / first).toFixed(1)} times the ${measure} of plain calls.`;
  if (effect.overruled > 0) {
    const perChange = (share) => amount(perVote / share);
    text += ` That is ${perChange(effect.overruled / effect.votes)} per changed answer (${perChange(effect.high)} to ${perChange(effect.low)}).`;
  }
  if (votes < effect.votes) text += ` The cost is known for ${whole(votes)} of these votes.`;
  return text;
}

function advice({ votes, unclear, low, high }) {
  // A tie mostly leaves the first sample in place, so a low rate would only show that nothing was compared.
  if (2 * unclear > votes) {
    return `${whole(unclear)} of these votes were tied or found no answer, so this rate says little. ` +
      "Use from= to say where the answer is, or judge=group for prose.";
  }
  if (high - low > wideInterval) return "That range is still wide. Collect more votes before you decide.";
  const bound = `The gain in accuracy is at most about ${rate(high).replace("%", "")} points`;
  if (high < rareChange) return `${bound}, so voting pays here only if a wrong answer is very costly.`;
  return `${bound}. A change can be for better or worse: to see which, add right answers to the review log and run scproxy eval.`;
}

function effectCard(effect, words) {
  const { votes, overruled, undecided, low, high } = effect;
  const card = element("section", "card", element("h3", "", words.title));
  const say = (className, text) => card.append(element("p", className, text));
  if (votes === 0) {
    say("headline", "No vote has reached a verdict yet");
  } else {
    say("headline", `Voting ${words.changed} ${rate(overruled / votes)} of answers`);
    say("", `${whole(overruled)} of ${plural(votes, "vote")} overruled the first sample. The true rate is likely ${rate(low)} to ${rate(high)} (95% interval).`);
    say("", costSentence(effect, words));
    say("", advice(effect));
  }
  if (undecided > 0) say("note", `Left out: ${whole(undecided)} skipped, dropped, failed or abandoned.`);
  return card;
}

export function showEffects({ shadow, live }) {
  const cards = [[shadow, shadowWords], [live, liveWords]]
    .filter(([effect]) => effect.votes + effect.undecided > 0)
    .map(([effect, words]) => effectCard(effect, words));
  $("#effects").replaceChildren(...cards);
  $("#no-effects").hidden = cards.length > 0;
}
