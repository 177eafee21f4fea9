// Lists recent votes.

import { $, element, key } from "./dom.js";
import { clock, dollars, percent, plural } from "./format.js";

function remarks(v) {
  return [v.shadow && "shadow", v.overruled && "overruled", v.disputed > 0 && `${plural(v.disputed, "field")} disputed`].filter(Boolean).join(", ");
}

const took = ({ seconds }) => `took ${seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`}`;

// A judge or a tie-break makes more calls than were asked for.
const samples = ({ used, asked }) => (used > asked ? `${asked} + ${used - asked} more` : `${used} of ${asked}`);

// when adds the date to an old time, since a rare kind of vote stays listed for days.
function when(time, now) {
  const day = (t) => new Date(t).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
  return day(time) === day(now) ? clock(time) : `${day(time)} ${clock(time, "short")}`;
}

// A column gives each vote's value, and may put a note under it. A narrow page
// has no headings, so there each value of the class "labelled" follows its own.
const columns = [
  { heading: "Time", value: (v, now) => when(v.time, now), note: took },
  { heading: "Outcome", value: (v) => key("span", v.outcome, v.outcome), note: remarks },
  { heading: "Agreement", style: "labelled", value: (v) => v.agreement !== null && percent(v.agreement), note: (v) => v.agreement !== null && v.votes && `votes ${v.votes.replaceAll(",", " : ")}` },
  { heading: "Samples", style: "labelled", value: (v) => v.asked > 0 && samples(v), note: (v) => v.mode },
  { heading: "Cost", style: "labelled", value: (v) => v.dollars !== null && (v.shadow ? "+" : "") + dollars(v.dollars) },
  { heading: "Status", style: "labelled", value: (v) => String(v.status), note: (v) => v.code },
  { heading: "Model", style: "labelled wraps", value: (v) => v.model },
  { heading: "Tenant", style: "labelled wraps", value: (v) => v.tenant || (v.caller && `key ${v.caller}`) },
  { heading: "Vote id", style: "id", value: (v) => v.id },
];

const emptyNotes = {
  all: "No votes yet. Add the header X-Self-Consistency: 5 to a call and it will appear here.",
  tied: "No vote has been tied.",
  weak: "No vote has had agreement under 60%.",
  overruled: "No vote has overruled its first sample.",
  failed: "No vote has ended in an error.",
};

function cell({ heading, style = "", value, note }, verdict, now) {
  const remark = note?.(verdict);
  const td = element("td", style, ...[value(verdict, now), remark && element("p", "note", remark)].filter(Boolean));
  td.dataset.label = heading;
  return td;
}

export function showVerdicts({ verdicts, now }) {
  const name = $("#list :checked").value;
  const list = verdicts[name];
  $("#verdicts thead tr").replaceChildren(...columns.map(({ heading }) => element("th", "", heading)));
  $("#verdicts tbody").replaceChildren(...list.map((verdict) => element("tr", "", ...columns.map((column) => cell(column, verdict, now)))));
  $("#verdicts").hidden = list.length === 0;
  $("#no-verdicts").textContent = list.length === 0 ? emptyNotes[name] : "";
}
