// What every page shares: what each form must send, visible failures, the phone menu and confirmations.

const show = (id, shown) => { document.getElementById(id).hidden = !shown; };

// The cookie is read at each request, because signing in again in another tab replaces it.
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

// The server does a submission's work once. A page that is shown again, as after Back, makes new submissions.
let once;
const renewOnce = () => { once = crypto.getRandomValues(new Uint32Array(4)).join("-"); };
renewOnce();
addEventListener("pageshow", ({ persisted }) => persisted && renewOnce());

// The second half of a double click can land on a button of the next page, unread.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.form && button.type === "submit") event.preventDefault();
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  if (detail.verb === "get") return;
  detail.formData.set("csrfmiddlewaretoken", csrfToken());
  if (detail.elt.matches("form")) detail.formData.set("once", once);
  else detail.formData.delete("once");
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
  const field = event.target.elements.csrfmiddlewaretoken;
  if (field && csrfToken()) field.value = csrfToken();
  event.target.querySelectorAll("[name=once]").forEach((input) => { input.value = once; });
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
