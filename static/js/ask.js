// Enter asks, unless it confirms a candidate in a Chinese input method. Shift+Enter starts a new line.
document.addEventListener("keydown", (event) => {
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key === "Enter" && !event.shiftKey && !composing && event.target.matches("[data-enter-sends]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

// A follow-up opens at its own turn. The page is made tall enough for that while the answer is on its way.
const turns = document.querySelectorAll(".turn");
if (turns.length > 1 && !location.hash) turns[turns.length - 1].scrollIntoView();
