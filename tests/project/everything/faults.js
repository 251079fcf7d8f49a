// What is seriously wrong with this page, and the looks of text in it that are not among those `measured` already.
async (measured) => {
  const extra = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  document.querySelectorAll("details").forEach((details) => { details.name = ""; details.open = true; });

  // Measuring contrast is most of axe's work, and the side bar or a table's next row would measure as the last did.
  // Two texts look alike when they, and all that they lie within, have the same tags, classes and colours.
  const known = new Set(JSON.parse(measured)), looks = [];
  const digest = (text) => [...text].reduce((sum, letter) => (sum * 257 + letter.codePointAt(0)) % (2 ** 44 - 17), 0);
  const found = new Map([[null, 0]]);
  const lookOf = (node) => {
    if (found.has(node)) return found.get(node);
    const { color, backgroundColor, backgroundImage, opacity, fontSize, fontWeight } = getComputedStyle(node);
    const colours = [color, backgroundColor, backgroundImage, opacity, fontSize, fontWeight, node.checkVisibility()];
    found.set(node, digest(`${lookOf(node.parentElement)} ${node.tagName} ${node.classList} ${colours}`));
    return found.get(node);
  };
  const hasText = axe._audit.rules.find((rule) => rule.id === "color-contrast").matches;
  const matches = (node, ...rest) => {
    const look = lookOf(node);
    return !known.has(look) && hasText(node, ...rest) && known.add(look) && looks.push(look) > 0;
  };
  // A rule's impact is fixed, so the lesser ones could find nothing serious.
  const lesser = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
  axe.configure({ rules: [{ id: "color-contrast", matches }, ...lesser.map(({ id }) => ({ id, enabled: false }))] });

  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const faults = violations.map(({ help, nodes }) => `${help}: ${nodes.slice(0, 3).map(({ html }) => html.slice(0, 150))}`);
  return { faults: extra > 0 ? [`${extra} px wider than the screen`, ...faults] : faults, looks };
}
