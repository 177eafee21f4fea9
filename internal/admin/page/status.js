// Polls the proxy and shows its state. Data reaches the page only as text
// nodes, since callers choose some of it.

import { clock, compact, percent, shareLine, stackedBars, sum } from "./charts.js";

const pollMs = 2000;
const whole = new Intl.NumberFormat("en").format;
const $ = (selector) => document.querySelector(selector);
let latest;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// key is a label with its series' colour beside it.
function key(tag, series, text) {
  const node = element(tag, "key", text);
  node.dataset.series = series;
  return node;
}

function duration(seconds) {
  if (seconds < 60) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

const between = (from, to) => duration((Date.parse(to) - Date.parse(from)) / 1000);
const share = (part, all) => (all > 0 ? percent(part / all) : "–");
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

function showFigures({ total, live, requests, in_flight }) {
  const show = (id, figure, note) => {
    $(`#${id}`).textContent = figure;
    $(`#${id}-note`).textContent = note;
  };
  const votes = total.votes < 1e6 ? whole(total.votes) : compact(total.votes);
  show("votes", votes, `of ${counted(requests, "request")}, ${whole(in_flight)}\u00a0under\u00a0way`);
  show("agreement", share(total.agreement, total.votes), counted(total.ties, "tie"));
  show("overruled", share(live.overruled, live.votes), `in ${counted(live.overruled, "vote")}`);
  show("saved", share(total.saved, total.asked), `${whole(total.saved)} of ${whole(total.asked)} asked for`);
}

function showCharts({ series: ranges, outcomes }) {
  const series = ranges[$("#range :checked").value];
  const layer = (name, value) => ({ name, values: series.periods.map(value) });
  const bars = (svg, layers) => {
    stackedBars(svg, series, layers);
    const present = layers.filter(({ values }) => sum(values) > 0);
    svg.nextElementSibling.replaceChildren(...present.map(({ name, values }) => key("li", name, `${name} ${whole(sum(values))}`)));
  };
  bars($("#votes-chart"), outcomes.map((name, i) => layer(name, (period) => period.outcomes[i])));
  bars($("#samples-chart"), ["used", "saved"].map((name) => layer(name, (period) => period[name])));
  shareLine($("#agreement-chart"), series, "agreement", series.periods.map((p) => (p.votes > 0 ? p.agreement / p.votes : null)));
  for (const step of document.querySelectorAll(".step")) step.textContent = `per ${duration(series.step_seconds)}`;
}

function budgetItem({ scope, name, unit, per, limit, spent, resets }, now) {
  const used = limit > 0 ? spent / limit : 1;
  const fill = element("div", used >= 1 ? "spent" : used >= 0.8 ? "low" : "");
  fill.style.width = `${Math.min(used, 1) * 100}%`;
  const pair = (left, right) => element("p", "", left, element("span", "", right));
  const owner = { total: "Whole proxy", key: `Key ${name ?? "(none)"}` }[scope] ?? name;
  return element("li", "",
    pair(element("strong", "", owner), used >= 1 ? "spent" : percent(Math.floor((100 * spent) / limit) / 100)),
    element("div", "meter", fill),
    pair(`${compact(spent)} of ${compact(limit)} ${unit} per ${per}`, `resets in ${between(now, resets)}`));
}

function showBudgets({ budgets, more_budgets, store_down, now }) {
  $("#budgets").replaceChildren(...budgets.map((budget) => budgetItem(budget, now)));
  let note = "";
  if (store_down) note = "The budget store is not answering.";
  else if (budgets.length === 0) note = "No budget is in use.";
  else if (more_budgets > 0) note = `${whole(more_budgets)} more are listed in the JSON.`;
  $("#budgets-note").textContent = note;
}

function verdictRow(v) {
  const cell = (className, content) => element("td", className, content || "–");
  const clipped = (className, text) => Object.assign(cell(`clipped ${className}`, text), { title: text });
  const tallied = v.outcome !== "skipped";
  return element("tr", "",
    cell("", clock(v.time)),
    cell("", key("span", v.outcome, v.outcome)),
    cell("number", tallied && percent(v.agreement)),
    clipped("extra", v.votes.replaceAll(",", " : ")),
    cell("number extra", tallied && `${v.used} of ${v.asked}`),
    clipped("model", v.model),
    clipped("extra", v.tenant),
    cell("extra", v.mode),
    cell("number extra", String(v.status)),
    cell("number extra", v.seconds < 1 ? `${Math.round(v.seconds * 1000)} ms` : `${v.seconds.toFixed(1)} s`),
    cell("id extra", v.id));
}

function showVerdicts({ verdicts: { all: recent } }) {
  // Redrawing would undo the selection of someone copying a vote's id.
  const selection = getSelection();
  if (!selection.isCollapsed && $("#verdicts").contains(selection.anchorNode)) return;
  $("#verdicts tbody").replaceChildren(...recent.map(verdictRow));
  $("#verdicts").hidden = recent.length === 0;
  $("#no-verdicts").hidden = recent.length > 0;
}

function showConnection(problem) {
  document.body.className = problem ? "disconnected" : "live";
  $("#connection").textContent = problem ? "Disconnected" : "Live";
  $("#problem").hidden = !problem;
  $("#problem").textContent = problem && latest ? `${problem} These figures are from ${clock(latest.now)}.` : problem;
}

function show(status) {
  $("main").hidden = false;
  $("#about").textContent = [status.version, `up ${between(status.started, status.now)}`].filter(Boolean).join(" · ");
  for (const part of [showFigures, showCharts, showBudgets, showVerdicts]) part(status);
}

// refresh fetches the status and returns what went wrong, if anything.
async function refresh() {
  try {
    // A relative URL would inherit any password in the page's, which fetch refuses.
    const url = new URL("status.json", location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(4 * pollMs) });
    if (response.status === 401) return "The admin token has changed. Reload the page to sign in.";
    if (!response.ok) return `The proxy answered with status ${response.status}. Trying again.`;
    latest = await response.json();
  } catch {
    return "The proxy is not answering. Trying again.";
  }
  show(latest);
  return "";
}

async function poll() {
  if (!document.hidden || !latest) showConnection(await refresh());
  setTimeout(poll, pollMs);
}

$("#range").addEventListener("change", () => showCharts(latest));
addEventListener("resize", () => latest && showCharts(latest));
poll();
