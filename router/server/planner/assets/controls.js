// Native form controls, which bring their own keyboard handling.
const { element } = StreetRouter;

export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function button(className, onClick, ...children) {
  const node = Object.assign(element("button", className, ...children), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

export function radio(name, value, checked, onChoose) {
  const node = Object.assign(element("input"), {
    type: "radio",
    id: `${name}-${value}`,
    name,
    value,
    checked,
  });
  node.addEventListener("change", () => onChoose({ [name]: value }));
  return node;
}

// A row of choices for one field of the trip. `options` holds [value, text] pairs.
export function segments(name, title, options, onChoose) {
  const labels = options.map(([value, text]) =>
    element("label", "", radio(name, value, false, onChoose), element("span", "", text)),
  );
  const node = element("div", "sr-segments", ...labels);
  node.show = (trip) => {
    for (const input of node.querySelectorAll("input")) input.checked = input.value === trip[name];
  };
  return withAttributes(node, { role: "radiogroup", "aria-label": title });
}
