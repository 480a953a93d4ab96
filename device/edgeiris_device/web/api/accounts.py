"""Accounts and tokens."""

from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from edgeiris_device.access.accounts import Accounts, Role, folded
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.callers import Administrator, Caller

router = APIRouter(prefix="/api", tags=["accounts"])


class Named(BaseModel):
    name: str
    role: Role


class Token(Named):
    maker: str | None = Field(description="The account whose removal ends it. Null if the command line made it.")


class NewAccount(Body):
    name: Text
    role: Literal["operator", "administrator"] = "operator"
    password: Text


class NewToken(Body):
    name: Text
    role: Role = "monitor"


class Secret(BaseModel):
    token: str


@router.get("/accounts")
def list_accounts(caller: Administrator) -> list[Named]:
    with caller.database() as database:
        return [Named(name=account.name, role=account.role) for account in Accounts(database).all()]


@router.post("/accounts", status_code=201)
def add_account(new: NewAccount, caller: Administrator) -> Named:
    with caller.database() as database:
        return Named(name=Accounts(database).add(new.name, new.role, new.password).name, role=new.role)


@router.delete("/accounts/{name}", status_code=204)
def remove_account(name: str, caller: Administrator) -> None:
    """Also ends its sessions, and the tokens that it made. The last administrator stays."""
    if folded(name) == folded(_account_of(caller) or ""):
        raise HTTPException(400, "you cannot remove your own account")
    with caller.database() as database:
        Accounts(database).remove(name)


@router.get("/tokens")
def list_tokens(caller: Administrator) -> list[Token]:
    with caller.database() as database:
        return [Token(name=token.name, role=token.role, maker=token.maker) for token in Accounts(database).tokens()]


@router.post("/tokens", status_code=201)
def add_token(new: NewToken, caller: Administrator) -> Secret:
    """The token is shown this once."""
    with caller.database() as database:
        return Secret(token=Accounts(database).add_token(new.name, new.role, _account_of(caller)))


@router.delete("/tokens/{name}", status_code=204)
def remove_token(name: str, caller: Administrator) -> None:
    with caller.database() as database:
        Accounts(database).remove_token(name)


def _account_of(caller: Caller) -> str | None:
    """None for a token that the command line made."""
    return caller.holder.name if caller.session else caller.holder.maker
