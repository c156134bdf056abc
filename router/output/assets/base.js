// The one global name, and the one way in which text gets into a page.
window.StreetRouter = {
  // Children that are strings become text nodes, so no name is ever read as HTML.
  element(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children.filter(Boolean));
    return node;
  },

  pane(map, name, zIndex) {
    if (!map.getPane(name)) Object.assign(map.createPane(name).style, { zIndex, pointerEvents: "none" });
    return name;
  },

  CREDIT:
    '© <a href="https://www.openstreetmap.org/copyright" target="_blank">OpenStreetMap</a> contributors',
};
