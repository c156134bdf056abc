// Folium's popups call jQuery, and its icons a plugin. An offline page has neither, and without these
// stand-ins one marker that a user adds would stop the page's script.
window.$ = (html) => {
  if (html === document) return { ready: (callback) => setTimeout(callback) };
  const template = document.createElement("template");
  template.innerHTML = html;
  return [template.content.firstElementChild];
};
L.AwesomeMarkers = { icon: () => new L.Icon.Default() };
