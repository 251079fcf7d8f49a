// What every page shares: CSRF for htmx, visible failures, the phone menu and confirmations.

const show = (id, shown) => { document.getElementById(id).hidden = !shown; };

// The cookie is read at each request, because signing in again in another tab replaces it.
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  if (detail.verb !== "get") detail.formData.set("csrfmiddlewaretoken", csrfToken());
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
  const field = event.target.elements.csrfmiddlewaretoken;
  if (field && csrfToken()) field.value = csrfToken();
}, true);

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  const refused = xhr.status >= 400 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  show("signed-out", xhr.status === 401);
  show("offline", xhr.status === 0 || xhr.status >= 500);
  if (refused) document.getElementById("refusal").textContent = xhr.responseText;
  if (refused || requestConfig.verb !== "get") show("refusal", refused);
});

document.addEventListener("click", ({ target }) => {
  const toggle = target.closest("[data-toggle]");
  toggle?.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") !== "true");
});
