// A field's button puts it where the cursor last was, in the subject or the message.
{
  let last;
  document.addEventListener("focusin", ({ target }) => {
    if (target.matches("[name=subject], [name=body]")) last = target;
  });
  // From here on, the preview says what is wrong.
  document.addEventListener("input", ({ target }) => {
    target.closest(".field")?.querySelector(".errorlist")?.remove();
    target.removeAttribute("aria-invalid");
  });
  // After Back, the browser puts back what was typed only once the preview has been asked for.
  addEventListener("pageshow", () =>
    setTimeout(() => {
      const wording = document.querySelector("#wording");
      if (wording?.querySelector("[name=subject]").value) wording.dispatchEvent(new Event("input"));
    }),
  );
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-insert]")) return;
    const { body, subject } = target.form.elements;
    const box = [last, body, subject].find((each) => each?.offsetParent);
    box.setRangeText(target.textContent, box.selectionStart, box.selectionEnd, "end");
    box.focus();
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
