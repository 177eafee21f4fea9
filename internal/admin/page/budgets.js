// Shows how much of each budget is spent.

import { $, element } from "./dom.js";
import { between, compact, dollars, percent, whole } from "./format.js";

function budgetItem({ scope, name, unit, per, limit, spent, resets }, now) {
  const used = limit > 0 ? spent / limit : 1;
  const fill = element("div", used >= 1 ? "spent" : used >= 0.8 ? "low" : "");
  fill.style.width = `${Math.min(used, 1) * 100}%`;
  const pair = (left, right) => element("p", "", left, element("span", "", right));
  const owner = { total: "Whole proxy", key: `Key ${name ?? "(none)"}` }[scope] ?? name;
  const amounts = unit === "usd" ? `${dollars(spent)} of ${dollars(limit)}` : `${compact(spent)} of ${compact(limit)} ${unit}`;
  return element("li", "",
    pair(element("strong", "", owner), used >= 1 ? "spent" : percent(Math.floor(100 * used + 1e-9) / 100)),
    element("div", "meter", fill),
    pair(`${amounts} per ${per}`, `resets in ${between(now, resets)}`));
}

export function showBudgets({ budgets, more_budgets, store_down, now }) {
  $("#budgets").replaceChildren(...budgets.map((budget) => budgetItem(budget, now)));
  let note = "";
  if (store_down) note = "The budget store is not working.";
  else if (budgets.length === 0) note = "No budget is in use.";
  else if (more_budgets > 0) note = `${whole(more_budgets)} more are listed in the JSON.`;
  $("#budgets-note").textContent = note;
}
