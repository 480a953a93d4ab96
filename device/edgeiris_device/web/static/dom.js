// Builds elements. Text only ever becomes text nodes, so nothing that a user typed can turn into markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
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
  setTimeout(() => element.classList.remove("settling"), 600);
  return element;
}

let toastTimer;
export function toast(text, bad = false) {
  const box = Object.assign(document.getElementById("toast"), { hidden: false, className: bad ? "bad" : "" });
  box.textContent = sentence(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), bad ? 8000 : 2500);
}

export const complain = (error) => toast(error.message, true);

// A button that cannot be pressed again while its action runs.
export function button(label, action, style = "plain") {
  const element = h(`button.${style}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    await Promise.resolve().then(action).catch(complain);
    element.disabled = false;
  };
  return element;
}

// `action` is given the form's data. What goes wrong shows above the buttons, and what was typed stays.
export function form(action, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form", { autocomplete: "off" }, children.slice(0, -1), problem, children.at(-1));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    fill(problem);
    try {
      await action(new FormData(element));
    } catch (error) {
      fill(problem, sentence(error.message)).scrollIntoView({ block: "center" });
    }
    element.ariaBusy = "false";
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

export function choice(label, name, options) {
  const entries = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return h("label.field", {}, h("span", {}, label), h("select", { name }, entries));
}

export function table(headings, rows, empty) {
  if (!rows.length) return h("p.quiet", {}, empty);
  const head = h("tr", {}, headings.map((text) => h("th", {}, text)));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

export const badge = (text, tone) => h(`span.badge.${tone}`, {}, text);

export function confirmed(question, label) {
  return new Promise((resolve) => {
    const answer = (yes) => () => dialog.close(yes ? "yes" : "");
    const buttons = actions(button("Cancel", answer(false)), button(label, answer(true), "danger"));
    const dialog = h("dialog", {}, h("p", {}, question), buttons);
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    document.querySelector("main").append(settling(dialog));
    dialog.showModal();
  });
}

export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "medium" });
