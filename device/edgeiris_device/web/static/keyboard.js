// A keyboard for the terminal's own touch screen, where the browser brings none.

import { button, fill, h, onDevice } from "./dom.js";

const LAYOUTS = {
  letters: ["1234567890:", "qwertyuiop-", "asdfghjkl',", "zxcvbnm.@"],
  signs: ["1234567890:", '!"#$%&()*+=', "?<>[]{}\\|~^", "/_;`€£§°"],
  accents: ["àáâãäåāăąæ", "çćčďđðğģħķ", "èéêëēėęěə", "ìíîïīįıİ"],
  moreAccents: ["łľļñńňņřŕ", "òóôõöøōőœýÿ", "ùúûüūůűųźżž", "śšşșßťţțþ"],
};
const TYPED_IN = "textarea, input:is(:not([type]), [type=text], [type=password], [type=search], [type=number])";

const capital = (letter) => (letter.toUpperCase().length === 1 ? letter.toUpperCase() : letter);

export function offerKeyboard() {
  if (!onDevice) return; // a tablet on the network has its own
  const board = h("div.keyboard", { hidden: true, onpointerdown: (event) => event.preventDefault() });
  const key = (label, onclick, more) => h("button", { type: "button", tabIndex: -1, onclick, ...more }, label);
  const edit = (command, text) => document.execCommand(command, false, text);
  const hide = () => (board.hidden = true);

  // It goes on to the next field that must be filled in, and from the last it sends the form.
  function enter() {
    const target = document.activeElement;
    if (target.matches("textarea")) return edit("insertLineBreak");
    const fields = [...(target.form?.elements ?? [])];
    const next = fields.slice(fields.indexOf(target) + 1).find((each) => each.matches(TYPED_IN) && each.validity.valueMissing);
    if (next) return next.focus();
    hide();
    target.blur();
    target.form?.requestSubmit();
  }

  // Shift and the accents hold for one letter.
  function lay(name, shifted = false) {
    function typing(letter) {
      edit("insertText", letter);
      if (name !== "signs" && (shifted || name !== "letters")) lay("letters");
    }
    const letterKey = (letter) => key(letter, () => typing(letter));
    const rows = LAYOUTS[name].map((letters) => [...letters].map((letter) => letterKey(shifted ? capital(letter) : letter)));
    const turn = (label, other) => key(label, () => lay(other, shifted));
    rows[3] = [key("⇧", () => lay(name, !shifted), { ariaPressed: String(shifted) }), ...rows[3], key("⌫", () => edit("delete"))];
    rows.push([
      name === "signs" ? turn("abc", "letters") : turn("#+/", "signs"),
      name === "accents" ? turn("abc", "letters") : turn("à–ï", "accents"),
      name === "moreAccents" ? turn("abc", "letters") : turn("ł–ž", "moreAccents"),
      key("space", () => edit("insertText", " "), { className: "wide" }),
      button("↵", enter),
      button("Hide", hide),
    ]);
    fill(board, rows.map((keys) => h("div", {}, keys)));
  }

  addEventListener("click", (event) => {
    if (event.composedPath().includes(board)) return;
    const target = document.activeElement;
    if (!target.matches(TYPED_IN) || target.readOnly) hide();
    else if (event.pointerType === "touch") {
      lay("letters");
      (target.closest("dialog") ?? document.body).append(board); // all that is outside an open dialog is inert
      board.hidden = false;
      target.scrollIntoView({ block: "center" });
    }
  });
}
