// Brings what is on show up to date without disturbing whoever is using it.

import { fill, h, settling } from "./dom.js";

const HANDLERS = ["onclick", "onchange", "oninput"];
const waiting = new Map(); // what each element is to show once the finger has lifted
let pressed = null; // the timer that ends the wait

function holdFor(milliseconds) {
  clearTimeout(pressed);
  pressed = setTimeout(() => {
    pressed = null;
    for (const [element, children] of waiting) patch(element, children);
  }, milliseconds);
}

addEventListener("pointerdown", () => holdFor(3000), true); // something that leans on the screen must not freeze it
for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => holdFor(100), true); // until the click

// As `fill`, but what has not changed stays, with its focus, scroll and typed text. Give a `key` to whatever is one of
// several (see `table`). A button that appears or moves takes no tap for a moment. Forms are best kept out of it.
export function patch(element, ...children) {
  if (pressed && element.isConnected) {
    waiting.set(element, children);
    return element;
  }
  waiting.delete(element);
  const places = () => new Map([...element.querySelectorAll("button")].map((each) => [each, place(each)]));
  const before = places();
  merge(element, fill(h("div"), children));
  if (element.isConnected) for (const [each, at] of places()) if (before.get(each) !== at) settling(each);
  return element;
}

function place(button) {
  const { x, y } = button.getBoundingClientRect();
  return `${Math.round(x / 10)} ${Math.round(y / 10)}`;
}

// A button that says something else is another button, and so is a tick box with another name or value.
function identity(node) {
  const control = { BUTTON: node.textContent, INPUT: [node.type, node.name, node.defaultValue], SELECT: node.name };
  return JSON.stringify([node.nodeName, node.key, control[node.nodeName]]);
}

function merge(shown, wanted) {
  const spare = new Map();
  for (const node of shown.childNodes) {
    if (!spare.get(identity(node))?.push(node)) spare.set(identity(node), [node]);
  }
  const nodes = [...wanted.childNodes].map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

function update(shown, wanted) {
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return shown;
  }
  if (shown.classList.contains("settling")) wanted.classList.add("settling");
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (["aria-busy", "open", "style"].includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) shown[name] = wanted[name];
  merge(shown, wanted);
  return shown;
}
