// The buttons that save the trip as a file.
import { button } from "./controls.js";
import { ask } from "./server.js";

const { element } = StreetRouter;
const FORMATS = { html: "HTML", gpx: "GPX" };
const KEPT_MS = 60_000; // a browser may read the file only once its dialogue is answered

// `request()` gives the parameters of the route to save.
export function savingSection(request) {
  const problem = Object.assign(element("p", "sr-problem"), { hidden: true });

  async function save(format) {
    problem.hidden = true;
    // Safari leaves the focus in a box when a button is pressed, and the box reports its text on leaving.
    if (document.activeElement.matches("input")) document.activeElement.blur();
    try {
      const { text } = await ask("planner/file", { ...request(), format });
      const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
      Object.assign(element("a"), { href, download: `route.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    } catch (error) {
      Object.assign(problem, { role: "alert", hidden: false, textContent: `Not saved. ${error.message}` });
    }
  }

  const buttons = Object.entries(FORMATS).map(([format, name]) =>
    button("sr-link", () => save(format), `Save as ${name}`),
  );
  return element("div", "sr-saving sr-screen-only", ...buttons, problem);
}
