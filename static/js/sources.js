// A chosen file shows its name and is refused before the upload if it is too large. Ctrl+Enter runs a query.

document.addEventListener("change", ({ target: input }) => {
  const zone = input.closest(".dropzone");
  if (!zone) return;
  const [file] = input.files;
  const label = zone.querySelector("[data-filename]");
  label.dataset.prompt ??= label.textContent;
  label.textContent = file?.name ?? label.dataset.prompt;
  zone.classList.toggle("chosen", Boolean(file));
  input.setCustomValidity(file?.size > Number(input.dataset.mostBytes) ? zone.dataset.tooLarge : "");
  input.reportValidity();

  const name = input.form.querySelector("input[name=name]");
  if (name && file) {
    name.placeholder = file.name.replace(/\.[^.]*$/, "").toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^_|_$/g, "");
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea.sql")) {
    event.target.form.requestSubmit();
  }
});
