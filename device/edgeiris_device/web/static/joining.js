// Terminals that ask to join the site, and their approval.

import { call, poll } from "./api.js";
import { actions, badge, button, confirmed, field, fill, form, h, onDevice, row, sentence, settling, submit, table, toast } from "./dom.js";
import { groupChips } from "./doors.js";

const hints = ({ name, hardware }) => [name && `“${name}”`, hardware].filter(Boolean).join(" · ");

export async function joiningPage(signal) {
  const [page, notes, list] = [h("section"), h("div"), h("div")];
  // The kiosk's own browser has no file dialog. The file is read at each approval, and kept nowhere.
  const upload = onDevice && matchMedia("(pointer: coarse)").matches ? null : field("The authority file", "authority", { type: "file" });
  let [shown, hasStick, usual] = [null, false, null];
  const site = await call("GET", "site");

  const showList = () => fill(page, h("h1", {}, "New terminals"), notes, list);

  function showApproval(terminal) {
    async function approve(data) {
      const file = data.get("authority");
      const groups = usual || data.has("groups") ? data.getAll("groups") : null;
      await call("POST", `joining/${terminal.code}`, { name: data.get("name"), groups, authority: file?.name ? await file.text() : null });
      toast(`${data.get("name")} is approved`);
      showList();
    }
    const approval = form(
      approve,
      h("h1.code", {}, terminal.code),
      h("p", {}, "Approve it only if the terminal itself shows this code, in all five groups."),
      row(field("Its name", "name", { required: true, maxLength: 60, value: terminal.name ?? "" }), !hasStick && upload),
      groupChips(site.groups, usual ?? [], usual ? "nobody" : "those that its own file names"),
      actions(button("Cancel", showList), submit("Approve")),
    );
    fill(page, settling(approval), notes);
  }

  async function refuse({ code }) {
    if (await confirmed(`Refuse ${code}?`, "Refuse")) await call("DELETE", `joining/${code}`);
  }

  function terminalRow(terminal) {
    const about = [h("strong.code", {}, terminal.code), h("div.quiet", {}, hints(terminal))];
    const refusal = terminal.refused ? badge("Refused", "bad") : button("Refuse", () => refuse(terminal), "danger");
    return [about, actions(refusal, button("Approve…", () => showApproval(terminal), terminal.refused ? "plain" : "primary"))];
  }

  async function refresh() {
    const { waiting, problem, stick, groups } = await call("GET", "joining");
    usual = groups;
    if (stick && !hasStick) page.querySelector(".problem")?.replaceChildren(); // it asked for the stick
    hasStick = stick;
    const plugIn = waiting.some(({ refused }) => !refused) && `Plug in the stick with the site's authority${upload ? ", or choose its file as you approve" : ""}`;
    const advice = stick ? "The authority's stick is in. Take it out when you have finished" : plugIn;
    fill(notes, problem && h("p.banner.bad", {}, `Some may be missing: ${problem}`), advice && h("p.banner.warn", {}, advice));
    if (shown === (shown = JSON.stringify(waiting))) return; // a button must not vanish under a finger
    const rows = waiting.toSorted((one, other) => one.refused - other.refused).map(terminalRow);
    fill(list, settling(table(["Code, and what it says of itself", ""], rows, "No terminal is asking to join.")));
  }

  poll(signal, 1000, refresh, (error) => {
    shown = null;
    fill(list);
    fill(notes, h("p.banner.warn", {}, sentence(error.message)));
  });
  return showList();
}
