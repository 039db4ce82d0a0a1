"""Users, invite links and sessions. The store holds only hashes of passwords and tokens."""

import hashlib
import secrets
import threading
import time
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from curation_app.store.tables import TokenRow, UserRow, VerdictRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError

INVITE_DAYS, SHORTEST_PASSWORD = 7, 10
_LONGEST_NAME, _LONGEST_PASSWORD, _DAY = 60, 1000, 86400
_FIRST_CURATOR = "first curator"
_HASHER = PasswordHasher()
# A hash takes 64 MB, so a rush of logins waits its turn.
_HASHING = threading.Semaphore(2)


class Role(StrEnum):
    ANNOTATOR = "annotator"
    CURATOR = "curator"


@dataclass(frozen=True)
class Person:
    name: str
    role: Role

    @property
    def curator(self) -> bool:
        return self.role == Role.CURATOR


def has_users(session: Session) -> bool:
    return session.scalar(select(UserRow.name).limit(1)) is not None


def has_curator(session: Session) -> bool:
    return session.scalar(select(UserRow.name).where(UserRow.role == Role.CURATOR, ~UserRow.disabled)) is not None


def users(workspace: Workspace) -> list[UserRow]:
    with workspace.read() as session:
        return list(session.scalars(select(UserRow).order_by(UserRow.name)))


def invite(workspace: Workspace, role: Role = Role.ANNOTATOR, name: str | None = None) -> str:
    """The token of a link that works once. With the `name` of a user, it lets them set a new password."""
    with workspace.write() as session:
        name = name and (user.name if (user := _user(session, name)) else _clean(name))
        return _issue(session, "invite", INVITE_DAYS, name, role)


def invite_first_curator(workspace: Workspace) -> str | None:
    """None if there is a curator. The link works only for as long as there is none, so spare ones lapse."""
    with workspace.write() as session:
        return None if has_curator(session) else _issue(session, "invite", INVITE_DAYS, None, _FIRST_CURATOR)


def invitation(workspace: Workspace, token: str) -> TokenRow:
    with workspace.read() as session:
        return _invitation(session, token)


def join(workspace: Workspace, token: str, name: str, password: str) -> str:
    """Use an invite up, and return the token of a new session."""
    invitation(workspace, token)
    if not SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise ReelproofError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    with _HASHING:
        hashed = _HASHER.hash(password)
    with workspace.write() as session:
        invited = _invitation(session, token, lock=True)
        name, role = invited.name or _clean(name), Role.CURATOR if invited.role == _FIRST_CURATOR else invited.role
        user = _user(session, name)
        reviewers = (each.casefold() for each in session.scalars(select(VerdictRow.reviewer).distinct()))
        # Only a curator, or someone invited by that name, can take over the verdicts given under it before logins.
        if not invited.name and (user or (role != Role.CURATOR and name.casefold() in reviewers)):
            raise ReelproofError("That name is taken. Choose another.")
        if user:
            user.password_hash = hashed
            _end_sessions(session, user.name)
        else:
            session.add(UserRow(name=name, role=role, password_hash=hashed))
        session.delete(invited)
        return _issue(session, "session", workspace.review.session_days, user.name if user else name)


def log_in(workspace: Workspace, name: str, password: str) -> str:
    """The token of a new session. An unknown name takes as long as a wrong password, and is told the same."""
    with workspace.read() as session:
        user = _user(session, name)
    try:
        with _HASHING:
            _HASHER.verify(user.password_hash if user else _decoy_hash(), password[:_LONGEST_PASSWORD])
    except VerificationError:
        user = None
    if user is None or user.disabled:
        raise ReelproofError("That name and password do not match.")
    with workspace.write() as session:
        return _issue(session, "session", workspace.review.session_days, user.name)


def log_out(workspace: Workspace, token: str) -> None:
    with workspace.write() as session:
        session.execute(delete(TokenRow).where(TokenRow.hash == _hash(token), TokenRow.purpose == "session"))


def person_with(session: Session, token: str) -> Person | None:
    live = TokenRow.hash == _hash(token), TokenRow.purpose == "session", TokenRow.expires > time.time()
    user = session.scalar(select(UserRow).join(TokenRow, TokenRow.name == UserRow.name).where(*live, ~UserRow.disabled))
    return Person(user.name, Role(user.role)) if user else None


def change_user(workspace: Workspace, name: str, *, role: Role | None = None, disabled: bool | None = None) -> None:
    """Any change, or none, ends the user's sessions and voids the links that would set their password."""
    with workspace.write() as session:
        if (user := _user(session, name)) is None:
            raise ReelproofError(f"There is no user named {name}. `reelproof users list` shows them.")
        user.role, user.disabled = role or user.role, user.disabled if disabled is None else disabled
        session.execute(delete(TokenRow).where(TokenRow.name == user.name))


def void_invites(workspace: Workspace) -> None:
    with workspace.write() as session:
        session.execute(delete(TokenRow).where(TokenRow.purpose == "invite"))


def folded(name: str) -> str:
    """One spelling for names that read the same."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _clean(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise ReelproofError(f"A name needs 1 to {_LONGEST_NAME} printable characters.")
    return name


def _user(session: Session, name: str) -> UserRow | None:
    return next((user for user in session.scalars(select(UserRow)) if folded(user.name) == folded(name)), None)


def _invitation(session: Session, token: str, *, lock: bool = False) -> TokenRow:
    row = session.get(TokenRow, _hash(token), with_for_update=lock)
    lapsed = row and (row.expires < time.time() or (row.role == _FIRST_CURATOR and has_curator(session)))
    if row is None or row.purpose != "invite" or lapsed:
        raise ReelproofError("This link has been used or has expired. Ask a curator for a new one.")
    return row


def _issue(session: Session, purpose: str, days: float, name: str | None, role: str | None = None) -> str:
    token = secrets.token_urlsafe(32)
    session.execute(delete(TokenRow).where(TokenRow.expires < time.time()))
    session.add(TokenRow(hash=_hash(token), purpose=purpose, name=name, role=role, expires=time.time() + days * _DAY))
    return token


def _end_sessions(session: Session, name: str) -> None:
    session.execute(delete(TokenRow).where(TokenRow.name == name, TokenRow.purpose == "session"))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@cache
def _decoy_hash() -> str:
    return _HASHER.hash(secrets.token_urlsafe())
