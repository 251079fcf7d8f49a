// A tick that the server did not take must not stay on the page.
document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (!elt.matches(".todo > input")) return;
  if (successful) elt.defaultChecked = elt.checked;
  else elt.checked = elt.defaultChecked;
});
