// hx-swap="morph": Idiomorph (0.8.0, from npm) brings the page into line with a reply by changing only what differs.
// What a person has typed, chosen or opened survives, and so does whatever is inside `data-keep`.

const served = { value: "defaultValue", checked: "defaultChecked", selected: "defaultSelected" };

function isThePersons(name, element) {
  return name === "open" || (served[name] in element && element[name] !== element[served[name]]);
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    const callbacks = {
      beforeNodeMorphed: (node) => !node.hasAttribute?.("data-keep"),
      beforeAttributeUpdated: (name, element) => !isThePersons(name, element),
    };
    return Idiomorph.morph(target, fragment.firstElementChild, { callbacks });
  },
});

// On a narrow screen the chosen step's details are below the list, so choosing one brings them into view.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  const panel = detail.requestConfig?.elt.dataset.reveal;
  if (panel && matchMedia("(max-width: 1000px)").matches) document.getElementById(panel).scrollIntoView({ behavior: "smooth" });
});
