// A batch's page: one action at a time opens in its row, and each button counts what is ticked.

let opened = null;

const boxesOf = (section) => [...section.querySelectorAll(".lines [name=action]")];

function recount(section) {
  const count = boxesOf(section).filter((box) => box.checked).length;
  section.querySelectorAll("[data-count]").forEach((each) => { each.textContent = count; });
  section.querySelectorAll(".stroke button").forEach((button) => { button.disabled = !count; });
}

function closePanel() {
  const panel = document.querySelector(".panel");
  const link = panel?.closest("li").querySelector("[data-row]");
  panel?.remove();
  return link;
}

async function openPanel(row, query = "") {
  const box = row.querySelector("[name=action]");
  closePanel();
  opened = { id: row.id, form: row.closest("[data-batch]").dataset.batch, wasTicked: box?.checked };
  await htmx.ajax("GET", `${row.querySelector("[data-row]").href}panel/${query}`, { target: row.lastElementChild, swap: "beforeend" });
  (row.querySelector(".editor textarea") ?? row.querySelector(".panel"))?.focus();
}

document.addEventListener("click", (event) => {
  const row = event.target.closest(".lines > li");
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target.closest("[data-close]")) closePanel().focus();
  else if (event.target.closest(".panel [data-key=e]")) openPanel(row, "?edit");
  else if (!event.target.matches("[data-opens]")) return;
  else if (row.querySelector(".panel")) closePanel();
  else openPanel(row);
  event.preventDefault();
});

// With a row open, the keys are that row's. Otherwise they are those of the list that holds the focus.
document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, select, input:not([type=checkbox])") || event.ctrlKey || event.metaKey || event.altKey) return;
  const panel = document.querySelector(".panel");
  const row = event.target.closest(".lines > li");
  if (event.key === "Escape") closePanel()?.focus();
  else if (event.key === "e" && row?.querySelector("[data-opens]")) openPanel(row, "?edit");
  else if (event.key === "d" && row?.querySelector("[data-opens]") && !panel) openPanel(row).then(() => row.querySelector("#reason")?.focus());
  else if (/^[adr]$/.test(event.key)) (panel ?? event.target.closest("[data-batch]") ?? document).querySelector(`[data-key="${event.key}"]`)?.focus();
  else return;
  event.preventDefault();
  event.stopPropagation();
}, true);

document.addEventListener("change", ({ target }) => {
  const section = target.closest("[data-batch]");
  // Ticking all goes back to what was ticked at first, and so never takes in a flagged one.
  if (target.matches("[data-untick]")) boxesOf(section).forEach((box) => { box.checked = target.checked && box.defaultChecked; });
  if (section) recount(section);
});

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  const row = detail.requestConfig?.verb === "post" && document.getElementById(opened?.id);
  if (!row) return;
  const box = row.querySelector("[name=action]");
  box?.setAttribute("form", opened.form);
  if (box) box.defaultChecked = Boolean(opened.wasTicked) && !row.querySelector(".badge.bad");
  recount(row.closest("[data-batch]"));
  row.querySelector("[data-row]").focus();
});

// A browser may bring back the ticks of before a reload.
window.addEventListener("pageshow", () => document.querySelectorAll("[data-batch]").forEach(recount));
