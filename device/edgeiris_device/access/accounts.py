"""Who may use the web page and the API. There is none until somebody at the device's command line makes one."""

import hashlib
import hmac
import secrets
import time
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting

Role = Literal["monitor", "operator", "administrator"]  # each may do all that the one before it may
SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 200
_SCRYPT = {"n": 2**14, "r": 8, "p": 5}  # 16 MiB, which a terminal can spare
_MOST = 500  # accounts, and as many tokens
_Holders = Setting[Sequence[dict[str, Any]]]  # the fields of each `Holder`
_ACCOUNTS = _Holders("web-accounts", ())
_TOKENS = _Holders("web-tokens", ())


@dataclass(frozen=True)
class Holder:
    """An account or a token."""

    name: str
    role: Role
    digest: str = field(repr=False)
    salt: str = field(repr=False, default="")
    maker: str | None = None  # the account whose removal ends this token
    since: float = 0.0  # when the password was set, in Unix seconds

    def may_act_as(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Holder]:
        return list(self._stored(_ACCOUNTS).values())

    def find(self, name: str) -> Holder | None:
        return self._stored(_ACCOUNTS).get(folded(name))

    def with_password(self, name: str, password: str) -> Holder | None:
        """Takes as long for a name that has no account."""
        account = self.find(name)
        digest = _stretched(password, account.salt if account else "")
        return account if account and hmac.compare_digest(digest, account.digest) else None

    def add(self, name: str, role: Role, password: str) -> Holder:
        account = Holder(_checked(name), role, **_secret(name, password))
        with self._changing(_ACCOUNTS, "account_added", name=account.name, role=role) as accounts:
            _insert(accounts, account, "an account")
        return account

    def set_password(self, name: str, password: str) -> None:
        secret = _secret(name, password)
        with self._changing(_ACCOUNTS, "password_changed", name=name) as accounts:
            accounts[folded(name)] = replace(_take(accounts, name, "account"), **secret)

    def remove(self, name: str, even_the_last: bool = False) -> list[str]:
        """Returns the names of the tokens that went with it.

        The last administrator is for the command line to remove, which can also make another.
        """
        with self._changing(_ACCOUNTS, "account_removed", name=name) as accounts:
            gone = _take(accounts, name, "account")
            if _administrators([gone]) and not _administrators(accounts.values()) and not even_the_last:
                raise EdgeIrisError(f"{gone.name!r} is the last administrator; add another first")
            made = [token.name for token in self.tokens() if token.maker == gone.name]
            for token in made:
                self.remove_token(token)
        return made

    def tokens(self) -> list[Holder]:
        return list(self._stored(_TOKENS).values())

    def with_token(self, secret: str) -> Holder | None:
        digest = hashlib.sha256(secret.encode()).hexdigest()
        return next((token for token in self.tokens() if hmac.compare_digest(token.digest, digest)), None)

    def add_token(self, name: str, role: Role, maker: str | None = None) -> str:
        """Returns the token's secret. Only its hash is stored."""
        secret = f"eir_{secrets.token_urlsafe(32)}"
        token = Holder(_checked(name), role, hashlib.sha256(secret.encode()).hexdigest(), maker=maker)
        with self._changing(_TOKENS, "token_added", name=token.name, role=role) as tokens:
            _insert(tokens, token, "a token")
        return secret

    def remove_token(self, name: str) -> None:
        with self._changing(_TOKENS, "token_removed", name=name) as tokens:
            _take(tokens, name, "token")

    def keep_only(self, newer: Iterable[Holder]) -> list[str]:
        """After a restore: drop those that `newer` lacks, and take its passwords. Returns the names that went."""
        own, theirs = self._stored(_ACCOUNTS), {folded(account.name): account for account in newer}
        kept = {key: max(theirs[key], own[key], key=lambda each: each.since) for key in own.keys() & theirs.keys()}
        if not _administrators(kept.values()):
            kept |= {folded(account.name): account for account in _administrators(theirs.values())}
        self._store(_ACCOUNTS, kept)
        return [account.name for key, account in own.items() if key not in kept]

    def keep_only_tokens(self, tokens: Collection[Holder]) -> list[str]:
        """Returns the names that went."""
        own = self._stored(_TOKENS)
        self._store(_TOKENS, {key: token for key, token in own.items() if token in tokens})
        return [token.name for token in own.values() if token not in tokens]

    def _store(self, kind: _Holders, holders: dict[str, Holder]) -> None:
        self._database.set_setting(kind, [asdict(holders[key]) for key in sorted(holders)])

    def _stored(self, kind: _Holders) -> dict[str, Holder]:
        return {folded(saved["name"]): Holder(**saved) for saved in self._database.setting(kind)}

    @contextmanager
    def _changing(self, kind: _Holders, event: str, name: str, **more: str) -> Iterator[dict[str, Holder]]:
        with self._database.writing():
            yield (holders := self._stored(kind))
            self._store(kind, holders)
            AuditLog(self._database).change(event, account=name, **more)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _administrators(accounts: Iterable[Holder]) -> list[Holder]:
    return [account for account in accounts if account.role == "administrator"]


def _checked(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= 64 or not name[0].isalnum() or not all(c.isalnum() or c in " .-_@" for c in name):
        raise EdgeIrisError(
            "a name here is 1 to 64 letters, digits, spaces and . - _ @, and starts with a letter or digit"
        )
    return name


def _secret(name: str, password: str) -> dict[str, Any]:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise EdgeIrisError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    if len(set(password)) < 5 or folded(password) == folded(name):
        raise EdgeIrisError("that password is too easy to guess; use a few unrelated words")
    return {"salt": (salt := secrets.token_hex(16)), "digest": _stretched(password, salt), "since": time.time()}


def _stretched(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    return hashlib.scrypt(typed, salt=salt.encode(), **_SCRYPT).hex()


def _insert(holders: dict[str, Holder], new: Holder, what: str) -> None:
    if folded(new.name) in holders:
        raise EdgeIrisError(f"there is {what} called {new.name!r} already")
    if len(holders) >= _MOST:
        raise EdgeIrisError(f"a device holds at most {_MOST} of these; remove one")
    holders[folded(new.name)] = new


def _take(holders: dict[str, Holder], name: str, what: str) -> Holder:
    if folded(name) not in holders:
        raise EdgeIrisError(f"there is no {what} called {name!r}")
    return holders.pop(folded(name))
