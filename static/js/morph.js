// hx-swap="morph": brings the page into line with a reply by changing only what differs.
// So typed text, focus, open panels and scroll position all survive a live refresh.
// Elements are matched by id, else by position. What is inside `data-keep` is left alone.

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (!old.hasAttribute("data-keep")) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const matches = (node) => node.nodeName === child.nodeName && (node.id ?? "") === (child.id ?? "");
    let twin = next;
    // An element may lie beyond nodes that have gone; they are removed, so it never has to move.
    while (twin && !matches(twin)) twin = child.id || (child.tagName && !twin.tagName) ? twin.nextSibling : null;
    if (!twin) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== twin) next = removed(next);
    next = twin.nextSibling;
    morph(twin, child);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    morph(target, fragment.firstElementChild);
    return [target];
  },
});

// On a narrow screen the chosen step's details are below the list, so choosing one brings them into view.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  const panel = detail.requestConfig?.elt.dataset.reveal;
  if (panel && matchMedia("(max-width: 1000px)").matches) document.getElementById(panel).scrollIntoView({ behavior: "smooth" });
});
