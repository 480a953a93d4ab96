// Builds elements. Text only ever becomes text nodes, so nothing that a user typed can turn into markup.

import { session } from "./api.js";

const SETTLING_MILLISECONDS = 600; // longer than a double tap

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  if (classes.length) element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// What has just appeared takes no tap for a moment, since a finger that was on its way was meant for something else.
export function settling(element) {
  element.classList.add("settling");
  clearTimeout(element.settles);
  element.settles = setTimeout(() => element.classList.remove("settling"), SETTLING_MILLISECONDS);
  return element;
}

// Makes a place on the screen take no second tap, whatever the first one puts there.
export function shield({ x, y, width, height }) {
  const cover = h("div.shield", { onmousedown: (event) => event.preventDefault() });
  Object.assign(cover.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  document.body.append(cover);
  setTimeout(() => cover.remove(), SETTLING_MILLISECONDS);
}

async function once(pressed, action) {
  const place = pressed.getBoundingClientRect();
  shield(place);
  pressed.ariaBusy = "true";
  try {
    await action();
  } finally {
    pressed.ariaBusy = null;
    shield(place);
  }
}

let toastTimer;
export function toast(text, bad = false) {
  const box = Object.assign(document.getElementById("toast"), { hidden: false, className: bad ? "bad" : "" });
  box.textContent = sentence(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), bad ? 8000 : 2500);
}

// The API names a field by its key, and a page by the label beside it.
function inLabels(message, within) {
  const fields = [...within.querySelectorAll(".field [name], fieldset [name]")];
  const named = (key) => fields.find(({ name }) => name === key.replaceAll("-", "_"));
  function label(key) {
    const text = named(key)?.closest(".field, fieldset").querySelector("legend, span")?.textContent;
    return text?.replace(/ \(.*|,.*/, "");
  }
  return sentence(
    message
      .replace(/^([a-z_]+)(\.[^:]*)?: /, (all, key) => (label(key) ? `${label(key)}: ` : all))
      .replace(/(?<![\w'"-])[a-z]+[_-][a-z]+(?![\w'"-])/g, (key) => label(key) ?? key),
  );
}

export const complain = (error) => toast(inLabels(error.message, document), true);

// A button that shows that its action runs, and cannot be pressed again meanwhile.
export function button(label, action, style = "plain") {
  const onclick = ({ currentTarget }) => currentTarget.ariaBusy || once(currentTarget, action).catch(complain);
  return h(`button.${style}`, { type: "button", onclick }, label);
}

// `action` is given the form's data. What goes wrong shows above the buttons, and what was typed stays.
// `send()` submits it, and resolves to whether that went well.
export function form(action, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form", { autocomplete: "off", noValidate: true }, children.slice(0, -1), problem, children.at(-1));

  async function act() {
    const wrong = [...element.elements].find((each) => each.willValidate && !each.validity.valid);
    if (!wrong) return action(new FormData(element));
    wrong.focus();
    if (wrong.type === "checkbox") throw new Error("tick the box first");
    throw new Error(`${wrong.name}: ${wrong.validity.valueMissing ? "fill this in" : wrong.validationMessage}`);
  }

  element.send = async (pressed) => {
    if (element.ariaBusy === "true") return false;
    element.ariaBusy = "true";
    fill(problem);
    try {
      await once(pressed ?? element.querySelector("button:not([type])") ?? problem, act);
      return true;
    } catch (error) {
      fill(problem, inLabels(error.message, element)).scrollIntoView({ block: "center" });
      return false;
    } finally {
      element.ariaBusy = "false";
    }
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    element.send(event.submitter);
  };
  return element;
}

export const submit = (label) => h("button.primary", {}, label);

export const actions = (...buttons) => h("div.actions", {}, buttons);

export const row = (...children) => h("div.row", {}, children);

// Whether this is the terminal's own browser, which anybody can walk up to.
export const onDevice = /^(localhost|127\.|\[::1\])/.test(location.hostname);

// A browser offers to save whatever is typed in a password field, and then fills it in for the next visitor.
// So on the device there is no such field, but a plain one whose letters are drawn as dots.
function unsaved({ type, ...properties }) {
  const oncopy = (event) => event.preventDefault();
  return { ...properties, className: "secret", autocomplete: "off", autocapitalize: "none", oncopy, oncut: oncopy };
}

export function field(label, name, properties = {}, tag = "input") {
  const own = onDevice && properties.type === "password" ? unsaved(properties) : properties;
  return h("label.field", {}, h("span", {}, label), h(tag, { name, spellcheck: false, ...own }));
}

// `options` maps each value to its text.
export function choice(label, name, options, chosen) {
  const entries = Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label.field", {}, h("span", {}, label), h("select", { name }, entries));
}

// `keys` tell the rows apart, so that `patch` keeps each one as others come and go.
export function table(headings, rows, empty, keys = []) {
  if (!rows.length) return h("p.quiet", {}, empty);
  const head = h("tr", {}, headings.map((text) => h("th", {}, text)));
  const body = rows.map((cells, at) => h("tr", { key: keys[at] }, cells.map((cell) => h("td", {}, cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

export const badge = (text, tone) => h(`span.badge.${tone}`, {}, text);

// `build` is given `close`, and returns the content. Resolves to what `close` was given, or to null after Escape.
export function dialog(build) {
  return new Promise((resolve) => {
    const element = h("dialog", { onclose: () => close() });
    function close(answer = null) {
      element.close();
      element.remove();
      resolve(answer);
    }
    document.querySelector("main").append(settling(fill(element, build(close))));
    element.showModal();
  });
}

// `choices` maps each answer to its label, or to its label and style. Resolves to the answer, or to null for `cancel`.
export function choose(question, choices, cancel = "Cancel") {
  return dialog((close) => [
    [question].flat().map((part) => (typeof part === "string" ? h("p", {}, part) : part)),
    actions(
      button(cancel, () => close()),
      Object.entries(choices).map(([answer, shown]) => {
        const [label, style] = [shown].flat();
        return button(label, () => close(answer), style);
      }),
    ),
  ]);
}

export const confirmed = async (question, label) => Boolean(await choose(question, { yes: [label, "danger"] }));

export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

const clocks = {};

// As 2027-03-31 17:05:09, in the site's zone whatever the browser's is. A page that shows it also names `zone()`.
export function when(time) {
  const style = { dateStyle: "short", timeStyle: "medium", timeZone: zone() };
  return (clocks[zone()] ??= new Intl.DateTimeFormat("sv-SE", style)).format(new Date(time));
}

export const zone = () => session.timezone ?? "UTC";
