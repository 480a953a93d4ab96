// What a page keeps when it is left: its search for Back, and its edits unless they are given up.

import { choose } from "./dom.js";

const typedIn = (form) => JSON.stringify([...new FormData(form)]);
const saved = new WeakMap();

// Makes leaving the page ask first while this form differs from what it held when it was made or last sent.
export function guarded(form) {
  const send = form.send;
  form.send = async (pressed) => (await send(pressed)) && Boolean(markSaved(form));
  return markSaved(form);
}

export function markSaved(form) {
  saved.set(form, typedIn(form));
  return form;
}

export const edited = (form) => saved.has(form) && saved.get(form) !== typedIn(form);

export const editedForms = () => [...document.forms].filter(edited);

// Resolves to true once no edit is at stake: there was none, or it was saved or given up.
export async function settleEdits() {
  for (const form of editedForms()) {
    const choices = { discard: ["Discard them", "danger"], save: ["Save them", "primary"] };
    const answer = await choose("Your changes on this page are not saved.", choices, "Stay here");
    if (!answer || (answer === "save" && !(await form.send()))) return false;
  }
  return true;
}

// Goes to a page, such as "people", and asks nothing.
export function leaveFor(hash) {
  editedForms().forEach(markSaved);
  location.hash = hash;
}

// What a link such as #audit?door=north gave, or else what `keepState` kept before Back or a reload.
export const pageState = () => history.state?.kept ?? Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));

// It is kept out of the address, since a search holds a name and a browser remembers addresses.
export const keepState = (kept) => history.replaceState({ ...history.state, kept }, "");
