"""account and token."""

from edgeiris_device.cli.arguments.shared import Commands, add_command, add_group


def add_to(commands: Commands) -> None:
    accounts = add_group(commands, "account", "who may log in to the web page")
    add_command(accounts, "list", "accounts.show_accounts", "list the accounts")
    add = add_command(
        accounts, "add", "accounts.add_account", "make an account; the password is asked for, or piped in"
    )
    add.add_argument("name")
    add.add_argument("--role", choices=("operator", "administrator"), default="operator")
    add_command(accounts, "password", "accounts.set_password", "set a new password").add_argument("name")
    add_command(accounts, "remove", "accounts.remove_account", "remove an account and its tokens").add_argument("name")

    tokens = add_group(commands, "token", "which programs may use the REST API")
    add_command(tokens, "list", "accounts.show_tokens", "list the tokens")
    add = add_command(tokens, "add", "accounts.add_token", "make a token, and show it once")
    add.add_argument("name")
    add.add_argument("--role", choices=("monitor", "operator", "administrator"), default="monitor")
    add_command(tokens, "remove", "accounts.remove_token", "revoke a token").add_argument("name")
