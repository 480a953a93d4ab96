"""account and token."""

import getpass
import sys
from argparse import Namespace

from edgeiris.errors import EdgeIrisError
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.cli.commands.opening import open_database, say


def show_accounts(options: Namespace) -> None:
    with open_database(options) as database:
        for account in Accounts(database).all():
            say(options, {"name": account.name, "role": account.role}, f"{account.name}: {account.role}")


def add_account(options: Namespace) -> None:
    with open_database(options) as database:
        account = Accounts(database).add(options.name, options.role, _password())
    say(options, {"name": account.name, "role": account.role}, f"{account.name} can log in, as {account.role}")


def set_password(options: Namespace) -> None:
    with open_database(options) as database:
        Accounts(database).set_password(options.name, _password())
    say(options, {"name": options.name}, f"{options.name} has a new password, and is logged out everywhere")


def remove_account(options: Namespace) -> None:
    with open_database(options) as database:
        tokens = Accounts(database).remove(options.name, even_the_last=True)
    also = f", and revoked the tokens that they made: {', '.join(tokens)}" if tokens else ""
    say(options, {"name": options.name, "removed": True, "tokens": tokens}, f"removed {options.name}{also}")


def show_tokens(options: Namespace) -> None:
    with open_database(options) as database:
        for token in Accounts(database).tokens():
            say(options, {"name": token.name, "role": token.role}, f"{token.name}: {token.role}")


def add_token(options: Namespace) -> None:
    with open_database(options) as database:
        secret = Accounts(database).add_token(options.name, options.role)
    say(options, {"name": options.name, "role": options.role, "token": secret}, secret)


def remove_token(options: Namespace) -> None:
    with open_database(options) as database:
        Accounts(database).remove_token(options.name)
    say(options, {"name": options.name, "removed": True}, f"revoked {options.name}")


def _password() -> str:
    """Never an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass("password: ")) != getpass.getpass("again: "):
        raise EdgeIrisError("the two passwords differ")
    return password
