// Offers the browser's time zone on a new form, and copies secrets.

for (const select of document.querySelectorAll("select[data-guess-zone]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const untouched = !select.form.querySelector("[aria-invalid], [role=alert]");
  if (untouched && [...select.options].some(({ value }) => value === zone)) select.value = zone;
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const field = document.getElementById(button.dataset.copy);
  field.select();
  // Browsers offer the clipboard only over HTTPS and on localhost. Elsewhere the text is left selected.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(field.value);
    button.textContent = button.dataset.copied;
  }
});
