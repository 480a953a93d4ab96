// A keyboard for the terminal's own touch screen, where the browser brings none.

import { fill, h, onDevice } from "./dom.js";

const LAYOUTS = {
  small: ["1234567890:", "qwertyuiop-", "asdfghjkl',", "zxcvbnm.@"],
  capital: ["1234567890:", "QWERTYUIOP_", "ASDFGHJKL';", "ZXCVBNM./"],
  other: ['!"#$%&()*+=', "?<>[]{}\\|~^", "áàäâåçéèêë`", "íñóöøúüßæ"],
};
const TYPED_IN = "textarea, input:is(:not([type]), [type=password], [type=search])";

export function offerKeyboard() {
  if (!onDevice) return; // a tablet on the network has its own
  const board = h("div.keyboard", { hidden: true, onpointerdown: (event) => event.preventDefault() });
  const key = (label, onclick, size = "narrow") => h(`button.${size}`, { type: "button", tabIndex: -1, onclick }, label);
  const edit = (command, text) => () => document.execCommand(command, false, text);

  function enter() {
    const target = document.activeElement;
    if (target.matches("textarea")) edit("insertLineBreak")();
    else board.hidden = true;
  }

  function lay(name) {
    const rows = LAYOUTS[name].map((letters) => [...letters].map((letter) => key(letter, edit("insertText", letter))));
    const toggle = (other) => () => lay(name === other ? "small" : other);
    rows[3] = [key("⇧", toggle("capital")), ...rows[3], key("⌫", edit("delete"))];
    const last = [key("é#", toggle("other")), key("space", edit("insertText", " "), "wide"), key("↵", enter)];
    fill(board, [...rows, [...last, key("Hide", () => (board.hidden = true))]].map((keys) => h("div", {}, keys)));
  }

  lay("small");
  document.body.append(board);
  addEventListener("click", (event) => {
    if (event.composedPath().includes(board)) return;
    const target = document.activeElement;
    if (!target.matches(TYPED_IN)) board.hidden = true;
    else if (event.pointerType === "touch") {
      board.hidden = false;
      target.scrollIntoView({ block: "center" });
    }
  });
}
