// One's own password; for administrators, accounts and tokens too.

import { call, isAdministrator, session } from "./api.js";
import { button, choice, confirmed, field, fill, form, h, row, sentence, submit, table } from "./dom.js";

const ROLES = { operator: "Operator", administrator: "Administrator" };
const password = (label, name) => field(label, name, { type: "password", required: true, autocomplete: "new-password" });

async function holders(kind, title, ...fields) {
  const [list, secret] = [h("div"), h("div")];
  async function remove(name) {
    if (!(await confirmed(`Remove ${name}?`, "Remove"))) return;
    await call("DELETE", `${kind}/${encodeURIComponent(name)}`);
    await show();
  }
  async function show() {
    const rows = (await call("GET", kind)).map(({ name, role }) => {
      const own = kind === "accounts" && name === session.name;
      return [name, sentence(role), !own && button("Remove", () => remove(name))];
    });
    fill(list, table(["Name", "Role", ""], rows, "There are none."));
  }
  const adding = form(async (data) => {
    const { token } = await call("POST", kind, Object.fromEntries(data));
    fill(secret, token && h("p.banner.good", {}, "Copy it now, as it is not shown again: ", h("code", {}, token)));
    adding.reset();
    await show();
  }, row(fields, submit("Add")));
  await show();
  return [h("h2", {}, title), list, adding, secret];
}

export async function accountsPage() {
  const own = form(
    (data) => call("PUT", "session/password", Object.fromEntries(data)).then(() => location.reload()),
    row(password("Your password", "old"), password("New password", "new"), submit("Change")),
  );
  const name = (label) => field(label, "name", { required: true });
  const others = isAdministrator() && (await Promise.all([
    holders("accounts", "Accounts", name("New account"), password("Its password", "password"), choice("Role", "role", ROLES)),
    holders("tokens", "API tokens", name("New token"), choice("Role", "role", { monitor: "Monitor", ...ROLES })),
  ]));
  return h("section", {}, h("h2", {}, `Logged in as ${session.name}`), own, others);
}
