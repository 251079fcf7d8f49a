// Offers the browser's time zone on a new form, copies secrets, and asks for passkeys.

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

// Passkeys. The options and the answer are JSON, with bytes in base64url.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function askForAPasskey({ currentTarget: button }) {
  const isNew = "making" in button.dataset;
  const publicKey = JSON.parse(button.dataset.passkey);
  publicKey.challenge = toBytes(publicKey.challenge);
  for (const each of [publicKey.user, ...(publicKey.allowCredentials ?? publicKey.excludeCredentials ?? [])]) {
    if (each) each.id = toBytes(each.id);
  }
  button.disabled = true;
  try {
    const { id, type, response } = await navigator.credentials[isNew ? "create" : "get"]({ publicKey });
    const names = ["clientDataJSON", ...(isNew ? ["attestationObject"] : ["authenticatorData", "signature"])];
    const answer = Object.fromEntries(names.map((name) => [name, toText(response[name])]));
    button.form.elements.passkey.value = JSON.stringify({ id, rawId: id, type, response: answer });
    button.form.noValidate = true;
    button.form.requestSubmit();
  } catch {
    document.getElementById("no-passkey").hidden = false;
    button.disabled = false;
  }
}

for (const button of document.querySelectorAll("[data-passkey]")) {
  button.addEventListener("click", askForAPasskey);
  button.disabled = false;
}
