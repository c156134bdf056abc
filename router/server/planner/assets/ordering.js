// Putting the stops in another order: each row has a handle, which a pointer drags or the arrow keys move.
import { withAttributes } from "./controls.js";

const { element } = StreetRouter;
const STEPS = { ArrowUp: -1, ArrowDown: 1 };

function middleOf(row) {
  const { top, height } = row.getBoundingClientRect();
  return top + height / 2;
}

// `rows()` gives all the rows in their order. `onMove(from, to)` gets two indices among them.
export function orderHandle(row, title, { rows, onMove }) {
  const handle = withAttributes(element("button", "sr-handle"), {
    type: "button",
    title: "Drag to change the order, or use the up and down arrow keys",
    "aria-label": `Move ${title}, with the up and down arrow keys`,
  });
  let target; // while the row is dragged, the index that it would take

  function moveTo(to) {
    const from = rows().indexOf(row);
    if (to !== from && rows()[to]) onMove(from, to);
  }

  function follow({ clientY }) {
    if (target === undefined) return;
    row.style.translate = "";
    const all = rows();
    const from = all.indexOf(row);
    const distances = all.map((each) => Math.abs(middleOf(each) - clientY));
    target = distances.indexOf(Math.min(...distances));
    all[target].scrollIntoView({ block: "nearest" }); // a long list scrolls as the pointer leaves it
    all.forEach((each, index) => {
      each.classList.toggle("sr-drop-above", index === target && target < from);
      each.classList.toggle("sr-drop-below", index === target && target > from);
    });
    row.classList.add("sr-dragged");
    row.style.translate = `0 ${clientY - middleOf(row)}px`;
  }

  function letGo() {
    target = undefined;
    row.style.translate = "";
    for (const each of rows()) each.classList.remove("sr-dragged", "sr-drop-above", "sr-drop-below");
  }

  handle.addEventListener("keydown", (event) => {
    if (event.key === "Escape") letGo();
    if (!STEPS[event.key]) return;
    event.preventDefault();
    moveTo(rows().indexOf(row) + STEPS[event.key]);
  });
  handle.addEventListener("pointerdown", ({ button, pointerId }) => {
    if (button !== 0 || handle.disabled) return;
    handle.focus(); // so that a box that is being typed in gives up its text first
    handle.setPointerCapture(pointerId);
    target = rows().indexOf(row);
  });
  handle.addEventListener("pointermove", follow);
  handle.addEventListener("pointercancel", letGo);
  handle.addEventListener("pointerup", () => {
    const to = target;
    letGo();
    moveTo(to);
  });
  return handle;
}
