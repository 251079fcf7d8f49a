// The inbox by keyboard, preset reasons, a typed reason that survives a reload, and a rule's rows.

const reason = () => document.getElementById("reason");

function moveAmongRows(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement.closest("li")?.querySelector("[data-row]"));
  rows[Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus();
}

function addCondition() {
  const last = [...document.querySelectorAll(".condition")].at(-1);
  const row = last.cloneNode(true);
  row.querySelectorAll("input").forEach((input) => { input.value = ""; });
  last.after(row);
  row.querySelector("input").focus();
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing && event.key === "Escape" && !event.isComposing) event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !/^[a-z]$/.test(event.key)) return;

  const target = document.querySelector(`[data-key="${event.key}"]`);
  // A key only goes to a deciding button, and Enter presses it: one stray key must never send an email.
  if (target?.matches("a")) target.click();
  else if (target) target.focus();
  else if (event.key === "j" || event.key === "k") moveAmongRows(event.key === "j" ? 1 : -1);
  else if (event.key === "x") document.activeElement.closest("li")?.querySelector("[name=action]")?.click();
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-preset]")) {
    reason().value = [reason().value.trim(), target.textContent].filter(Boolean).join("\n") + "\n";
    reason().dispatchEvent(new Event("input", { bubbles: true }));
    reason().focus();
  }
  const usual = target.closest("[data-reason]")?.dataset.reason;
  if (usual && !reason().value.trim()) reason().value = usual;
  // On a phone the buttons stay in view, and the reason may not be. Moving the focus sooner would lose the button.
  if (target.closest("[data-needs-reason]") && !reason().value.trim()) setTimeout(() => reason().focus());
  if (target.id === "tick-all") document.querySelectorAll("[name=action]").forEach((box) => { box.checked = target.checked; });
  if (target.matches("[data-print]")) print();
  if (target.closest("[data-add-condition]")) addCondition();
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.keep) sessionStorage.setItem(`reason:${target.dataset.keep}`, target.value);
});

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  if (requestConfig.verb === "post" && xhr.status === 200) sessionStorage.removeItem(`reason:${reason()?.dataset.keep}`);
});

if (reason()?.dataset.keep && !reason().value) reason().value = sessionStorage.getItem(`reason:${reason().dataset.keep}`) ?? "";
