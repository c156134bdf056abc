// A text box with suggestions: the ARIA combobox with a list, in which focus stays in the box.
import { withAttributes } from "./controls.js";
import { signalSource } from "./server.js";

const { element } = StreetRouter;
const TYPING_PAUSE_MS = 120;
const MIN_TYPED = 2;
const COORDINATES = /^[-+\d\s.,;]*\d\.\d[-+\d\s.,;]*$/;

// `suggest(text, signal)` gives places. `onEnter(text)` is called on Enter or a chosen place, and
// `onLeave(text, focused)` when the focus moves on from changed text.
export function addressBox(id, title, { suggest, onEnter, onLeave }) {
  const input = withAttributes(element("input"), {
    id,
    role: "combobox",
    placeholder: title,
    autocomplete: "off",
    spellcheck: "false",
    enterkeyhint: "go",
    "aria-label": title,
    "aria-autocomplete": "list",
    "aria-controls": `${id}-options`,
    "aria-describedby": `${id}-note`,
  });
  const list = withAttributes(element("ul", "sr-options"), {
    id: `${id}-options`,
    role: "listbox",
    tabindex: -1,
    "aria-label": `Suggestions for ${title.toLowerCase()}`,
  });
  const note = withAttributes(element("p", "sr-stop-note"), { id: `${id}-note` });
  const nextSignal = signalSource();
  let places = []; // those that are offered
  let active = -1; // the index of the highlighted one, or -1 for none
  let shownText = ""; // the text that the trip already has
  let timer;

  function offer(offered) {
    places = offered;
    const options = places.map(({ label, note }, index) => {
      const option = element("li", "", label, note && element("small", "", note));
      option.addEventListener("click", () => enter(label));
      return withAttributes(option, { id: `${id}-option-${index}`, role: "option" });
    });
    list.replaceChildren(...options);
    list.hidden = !places.length;
    input.setAttribute("aria-expanded", !list.hidden);
    activate(-1);
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((option, each) => option.setAttribute("aria-selected", each === index));
    const option = list.children[index];
    option?.scrollIntoView({ block: "nearest" });
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }

  function cancel() {
    clearTimeout(timer);
    return nextSignal();
  }

  function close() {
    cancel();
    offer([]);
  }

  async function open() {
    const text = input.value.trim();
    const signal = cancel();
    const isWorthAsking = text.length >= MIN_TYPED && !COORDINATES.test(text);
    // A failure here only means no suggestions. The error is shown if the user presses Enter.
    const found = isWorthAsking ? await suggest(text, signal).catch(() => []) : [];
    if (!signal.aborted) offer(found);
  }

  function enter(text) {
    input.value = shownText = text; // so that leaving the box does not report the text again
    close();
    onEnter(text);
  }

  input.addEventListener("input", () => {
    cancel();
    activate(-1);
    timer = setTimeout(open, TYPING_PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The arrow keys cycle through the suggestions and back to the typed text, whose index is -1.
    const last = places.length - 1;
    const next = active + step;
    if (step && places.length) activate(next > last ? -1 : next < -1 ? last : next);
    else if (step) open();
    else if (event.key === "Enter") enter(places[active]?.label ?? input.value.trim());
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", ({ relatedTarget }) => {
    const text = places[active]?.label ?? input.value.trim();
    close();
    // Looking at another window does not end the typing.
    if (text !== shownText && document.activeElement !== input) onLeave(text, relatedTarget);
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the box
  offer([]);

  return {
    node: element("div", "sr-field", element("div", "", input, list), note),
    input,

    show(text) {
      if (text !== shownText) this.remark({});
      input.value = shownText = text;
      close();
    },

    remark({ note: text = "", error }) {
      note.textContent = text;
      input.setAttribute("aria-invalid", Boolean(error && !error.isTemporary));
    },
  };
}
