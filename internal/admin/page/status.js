// Polls the proxy and shows its state.

import { showBudgets } from "./budgets.js";
import { shareLine, stackedBars } from "./charts.js";
import { $, element, key } from "./dom.js";
import { showEffects } from "./effect.js";
import { between, clock, compact, dollars, duration, percent, plural, rate, sum, whole } from "./format.js";
import { showVerdicts } from "./verdicts.js";

const pollMs = 2000;
let latest; // the last status fetched
let shown; // the one on the page, which is older during a pause
let fetchProblem = "";
let pausedByButton = false;

function showFigures({ total, cost, requests, in_flight }) {
  const show = (id, figure, ...notes) => {
    $(`#${id}`).textContent = figure;
    $(`#${id}-note`).textContent = notes.filter(Boolean).join(", ");
  };
  const count = (n) => (n < 1e6 ? whole(n) : compact(n));
  show("votes", count(total.votes), `of ${plural(requests, "request")}`, `${whole(in_flight)}\u00a0under\u00a0way`);
  show("agreement", total.counted > 0 ? percent(total.agreement / total.counted) : "–", plural(total.ties, "tie"));
  show("samples", count(total.used), `of ${whole(total.asked)} asked for`,
    total.saved > 0 && `${rate(total.saved / total.asked)}\u00a0saved`,
    total.failed > 0 && `${whole(total.failed)}\u00a0cast\u00a0no\u00a0vote`);
  if (cost.priced === 0 && cost.dollars === 0) show("cost", "–", "no call has been priced");
  else show("cost", dollars(cost.dollars), cost.unpriced > 0 ? `leaving out ${plural(cost.unpriced, "unpriced request")}` : "voted or not");
}

// errorName says who gave an error. The proxy's own errors have a code.
const errorName = ({ status, code }) => (code ? `${status} from the proxy: ${code}` : `${status} from the upstream`);

function showErrors({ errors, requests, now }) {
  const count = sum(errors.map((error) => error.count));
  $("#errors").hidden = count === 0;
  $("#errors h3").textContent = `${whole(count)} of ${plural(requests, "request")} ended in an error`;
  $("#errors ul").replaceChildren(...errors.map((error) => element("li", "",
    key("p", "failed", errorName(error)),
    element("p", "note", `${plural(error.count, "time")}, last ${between(error.last, now)} ago`))));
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
  shareLine($("#agreement-chart"), series, "agreement", series.periods.map((p) => (p.counted > 0 ? p.agreement / p.counted : null)));
  for (const step of document.querySelectorAll(".step")) step.textContent = `per ${duration(series.step_seconds)}`;
}

function show(status) {
  shown = status;
  $("main").hidden = $("#pause").hidden = false;
  $("#about").textContent = [status.version, `up ${between(status.started, status.now)}`].filter(Boolean).join(" · ");
  for (const part of [showEffects, showFigures, showErrors, showCharts, showBudgets, showVerdicts]) part(status);
}

// pauseReason says why the figures stand still, or is "" if they do not.
function pauseReason() {
  if (!shown) return "";
  if (pausedByButton || document.hidden) return "Updates are paused.";
  // Redrawing would undo the selection of someone who is copying a vote's id.
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode($("main"), true) ? "Updates are paused while text is selected." : "";
}

// connection returns the page's state: its class, its label and a notice.
function connection() {
  const paused = pauseReason();
  const age = shown && (paused || fetchProblem) ? ` These figures are from ${clock(shown.now)}.` : "";
  const reason = latest?.not_ready;
  if (fetchProblem) return ["disconnected", "Disconnected", (reason ? `The proxy was ${reason}. ` : "") + fetchProblem + age];
  if (reason) return ["not-ready", reason[0].toUpperCase() + reason.slice(1), `The proxy is ${reason}.${age}`];
  if (paused) return ["paused", "Paused", paused + age];
  return latest ? ["live", "Live", ""] : ["", "Connecting", ""];
}

function update() {
  if (latest !== shown && !pauseReason()) show(latest);
  const [className, label, notice] = connection();
  document.body.className = className;
  $("#problem").hidden = !notice;
  // A screen reader announces these two whenever they are written.
  for (const [node, text] of [[$("#connection"), label], [$("#problem"), notice]]) {
    if (node.textContent !== text) node.textContent = text;
  }
}

// fetchStatus sets latest, and returns what went wrong, if anything.
async function fetchStatus() {
  try {
    // A relative URL would inherit any password in the page's, which fetch refuses.
    const url = new URL("status.json", location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(4 * pollMs) });
    if (response.status === 401) return "The admin token is wrong, or has changed. Reload the page to sign in.";
    if (!response.ok) return `The proxy answered with status ${response.status}. Trying again.`;
    latest = await response.json();
    return "";
  } catch {
    return "The proxy is not answering. Trying again.";
  }
}

async function poll() {
  if (!document.hidden || !latest) fetchProblem = await fetchStatus();
  setTimeout(poll, pollMs);
  update();
}

$("#pause").addEventListener("click", () => {
  pausedByButton = !pausedByButton;
  $("#pause").textContent = pausedByButton ? "Resume" : "Pause";
  update();
});
$("#range").addEventListener("change", () => showCharts(shown));
$("#list").addEventListener("change", () => showVerdicts(shown));
document.addEventListener("selectionchange", update);
addEventListener("resize", () => shown && showCharts(shown));
poll();
