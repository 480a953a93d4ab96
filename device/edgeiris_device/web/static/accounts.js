// One's own password; for administrators, accounts and tokens too.

import { call, isAdministrator, session } from "./api.js";
import { actions, button, choice, choose, confirmed, dialog, field, fill, form, h, row, sentence, submit, table, toast } from "./dom.js";

const ROLES = { operator: "Operator", administrator: "Administrator" };
const password = (label, name) => field(label, name, { type: "password", required: true, autocomplete: "new-password" });

function typedTwice(data, name) {
  const { again, ...typed } = Object.fromEntries(data);
  if (again !== typed[name]) throw new Error("the two passwords differ; type both again");
  return typed;
}

function passwordForm() {
  async function change(data) {
    await call("PUT", "session/password", typedTwice(data, "new"));
    await choose("Your password is changed, and you are logged out everywhere.", {}, "Log in again");
    location.reload();
  }
  return form(change, row(password("Your password", "old"), password("New password", "new"), password("The new one again", "again"), submit("Change")));
}

function showSecret(name, secret) {
  return dialog((close) => {
    const copy = button("Copy", () => navigator.clipboard.writeText(secret).then(() => fill(copy, "Copied")));
    return [
      h("p", {}, `This is the token ${name}. Copy it now, as it is not shown again.`),
      h("p.banner.good", {}, h("code", {}, secret)),
      actions(copy, button("Done", close, "primary")),
    ];
  });
}

async function administration() {
  const lists = { accounts: h("div"), tokens: h("div") };

  async function remove(kind, name, question) {
    if (!(await confirmed(question, "Remove"))) return;
    await call("DELETE", `${kind}/${encodeURIComponent(name)}`).finally(show);
    toast(`Removed ${name}`);
  }

  async function removeAccount(name) {
    const made = (await call("GET", "tokens")).filter(({ maker }) => maker === name).map((token) => token.name);
    const loss = made.length ? `The API tokens that they made stop working too: ${made.join(", ")}.` : null;
    await remove("accounts", name, [`Remove ${name}?`, loss]);
  }

  async function show() {
    const [accounts, tokens] = await Promise.all([call("GET", "accounts"), call("GET", "tokens")]);
    const account = ({ name, role }) => [name, sentence(role), name !== session.name && button("Remove", () => removeAccount(name))];
    const token = ({ name, role, maker }) => [
      name,
      sentence(role),
      maker ?? "The command line",
      button("Remove", () => remove("tokens", name, `Remove ${name}? Programs that use it will be refused.`)),
    ];
    fill(lists.accounts, table(["Name", "Role", ""], accounts.map(account), "There are none."));
    fill(lists.tokens, table(["Name", "Role", "Made by", ""], tokens.map(token), "There are none."));
  }

  const newAccount = form(
    async (data) => {
      await call("POST", "accounts", typedTwice(data, "password"));
      newAccount.reset();
      await show();
    },
    row(field("New account", "name", { required: true, autocapitalize: "none" }), choice("Role", "role", ROLES)),
    row(password("Its password", "password"), password("The same again", "again"), submit("Add")),
  );
  const newToken = form(
    async (data) => {
      const { token } = await call("POST", "tokens", Object.fromEntries(data));
      newToken.reset();
      await showSecret(data.get("name"), token);
      await show();
    },
    row(field("New token", "name", { required: true }), choice("Role", "role", { monitor: "Monitor", ...ROLES }), submit("Add a token")),
  );
  await show();
  return [h("h2", {}, "Accounts"), lists.accounts, newAccount, h("h2", {}, "API tokens"), lists.tokens, newToken];
}

export async function accountsPage() {
  return h("section", {}, h("h2", {}, `Logged in as ${session.name}`), passwordForm(), isAdministrator() && (await administration()));
}
