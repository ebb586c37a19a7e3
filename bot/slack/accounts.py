"""Slack's users and conversations, as Daybook's people and channels."""

from automations.model.workspace.channels import Channel
from automations.model.workspace.members import Person, Standing
from automations.support.values import Frozen
from bot.slack.api import Identity, Json


class Account(Frozen):
    person: Person
    names: frozenset[str]  # everything that they are called, case-folded


class Roster(Frozen):
    accounts: dict[str, Account]

    def named(self, name: str) -> Person | None:
        """The one person who is called that, or else the one whose first name it is."""
        wanted = name.casefold()
        present = [one for one in self.accounts.values() if one.person.standing != "gone"]
        fitting = [one for one in present if wanted in one.names] or [
            one for one in present if any(name.startswith(f"{wanted} ") for name in one.names)
        ]
        return fitting[0].person if len(fitting) == 1 else None


class Conversation(Frozen):
    channel: Channel
    external: bool  # it is shared with another organisation, or is about to be
    members: int | None  # how many, where Slack says


class Conversations(Frozen):
    by_id: dict[str, Conversation]

    def named(self, name: str) -> Conversation | None:
        wanted = name.casefold()
        return next((one for one in self.by_id.values() if one.channel.name.casefold() == wanted), None)


def account_of(user: Json, me: Identity) -> Account:
    profile = user.get("profile") or {}
    called = [profile.get("display_name"), profile.get("real_name"), user.get("name")]
    names = [name for name in called if name] or [user["id"]]
    person = Person(
        id=user["id"],
        name=names[0],
        standing=_standing(user, me),
        timezone=user.get("tz") or None,
        email=profile.get("email") or None,
    )
    return Account(person=person, names=frozenset(name.casefold() for name in names))


def conversation_of(info: Json, *, joined: bool = False) -> Conversation:
    """`joined` is for the list of the bot's own channels, which leaves that out."""
    channel = Channel(
        id=info["id"],
        name=info.get("name") or info["id"],
        private=bool(info.get("is_private")),
        archived=bool(info.get("is_archived")),
        joined=joined or bool(info.get("is_member")),
    )
    external = bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared"))
    return Conversation(channel=channel, external=external, members=info.get("num_members"))


def _standing(user: Json, me: Identity) -> Standing:
    if user.get("deleted"):
        return "gone"
    if user.get("is_bot") or user["id"] == "USLACKBOT":
        return "bot"
    # Someone from another workspace of the same organisation belongs here only if they have joined this one.
    if user.get("team_id") != me.team and me.team not in (user.get("enterprise_user") or {}).get("teams", []):
        return "outsider"
    if user.get("is_restricted") or user.get("is_ultra_restricted"):
        return "guest"
    return "admin" if user.get("is_admin") or user.get("is_owner") else "member"
