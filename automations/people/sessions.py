"""Signing in to the web pages: links that work once, and the sessions that they start.

Only a hash of each secret is stored, and it is the record's id.
"""

import hashlib
import secrets
from datetime import datetime, timedelta

from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.members import Member
from automations.people import audit, members
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, NotFound
from automations.support.values import Record

LINK_LASTS = timedelta(minutes=10)
SESSION_LASTS = timedelta(days=14)
MAX_BROWSER = 80  # characters
LINK_PATH = "/enter/"


class SignInLink(Record, stored_as="signin"):
    member: Ref
    to: str  # the path of the page that it leads to
    expires_at: datetime


class Session(Record, stored_as="session"):
    member: Ref
    browser: str  # to tell a person's sessions apart
    started_at: datetime
    expires_at: datetime


class SignedOut(Forbidden):
    """The link or the session opens nothing."""


async def link(service: Service, actor: str, *, who: Ref | None = None, to: str = "/") -> str:
    """The path of a new link. Only the operator, who holds the database, can make one for someone else."""
    member = asker = await members.allowed(service, actor, "view")
    if who:
        if actor != OPERATOR:
            raise Forbidden("A sign-in link is for whoever asks for it.")
        if (person := await service.slack.person(who)) is None:
            raise Invalid(f"I can't find one person called @{who.label}.", field="person")
        if (member := await members.member(service, person.id)).role == "none":
            raise Invalid(f"@{member.name} has no role, so a link would open nothing. Set one first.")
    secret = secrets.token_urlsafe(24)

    async def work(tx: Transaction) -> None:
        made = SignInLink(id=_digest(secret), member=member.ref, to=to, expires_at=tx.now + LINK_LASTS)
        tx.put(made, kept=LINK_LASTS)
        if who:
            audit.log(tx, asker.ref, "made a sign-in link", member.id, f"for @{member.name}")

    await service.transact(work)
    return LINK_PATH + secret


async def unused(service: Service, secret: str) -> SignInLink:
    """Looking at a link, as a preview does, leaves it as it is."""
    return _usable(await service.store.get(SignInLink, _digest(secret)), service.clock())


async def start(service: Service, secret: str, browser: str) -> tuple[str, SignInLink]:
    """Use a link up. Returns the new session's secret, and the link."""
    member = await members.allowed(service, (await unused(service, secret)).member.id, "view")
    cookie = secrets.token_urlsafe(32)

    async def work(tx: Transaction) -> SignInLink:
        used = _usable(await tx.get(SignInLink, _digest(secret)), tx.now)
        tx.remove(SignInLink, used.id)
        session = Session(
            id=_digest(cookie),
            member=member.ref,
            browser=browser[:MAX_BROWSER],
            started_at=tx.now,
            expires_at=tx.now + SESSION_LASTS,
        )
        tx.put(session, kept=SESSION_LASTS)
        layout.SESSIONS.drop_up_to(tx, tx.now.timestamp())
        layout.SESSIONS.put(tx, session.id, session.expires_at.timestamp())
        layout.SESSIONS.expire(tx, SESSION_LASTS)
        audit.log(tx, member.ref, "signed in", member.id, session.browser)
        return used

    return cookie, await service.transact(work)


async def holder(service: Service, secret: str) -> tuple[Session, Member]:
    """The session, and its member as they are now. `Forbidden` if they have lost their role."""
    session = await service.store.get(Session, _digest(secret))
    if session is None or session.expires_at <= service.clock():
        raise SignedOut("You are not signed in, or your session has ended.")
    return session, await members.allowed(service, session.member.id, "view")


async def listed(service: Service, actor: str, *, everyone: bool = False) -> list[Session]:
    """This person's or, for an Owner, everyone's. Newest first."""
    await members.allowed(service, actor, "administer" if everyone else "view")
    ids = await layout.SESSIONS.between(service.store, service.clock().timestamp())
    found = await service.store.get_many(Session, ids[::-1])
    return [one for one in found if everyone or one.member.id == actor]


async def end(service: Service, actor: str, *ids: str) -> None:
    """Anyone can end their own, and an Owner anyone's."""
    member = await members.allowed(service, actor, "view")

    async def work(tx: Transaction) -> None:
        for id in ids:
            session = await tx.get(Session, id)
            if session is None or not (session.member.id == actor or member.may("administer")):
                raise NotFound("That session has already ended.")
            tx.remove(Session, id)
            layout.SESSIONS.remove(tx, id)
            audit.log(tx, member.ref, "ended a session", session.member.id, f"of @{session.member.label}")

    await service.transact(work)


def _usable(found: SignInLink | None, now: datetime) -> SignInLink:
    if found is None or found.expires_at <= now:
        minutes = LINK_LASTS.seconds // 60
        raise SignedOut(f"That link has been used, or is more than {minutes} minutes old.")
    return found


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:40]
