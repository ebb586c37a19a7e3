"""Replies for the scripted model that make the chat agent do something.

model.script(drafts(when="every weekday at 9", channels=["#support"]))
model.script(changes(when="8:30"))
model.script(together(drafts(name="One"), manages("pause", "Digest")))
"""

from tests.standins.model import Reply, call


def drafts(**fields):
    """Fields are those of `DraftCall`. A `when` that is not in the request is marked as interpreted."""
    usual = {"name": "Support digest", "instruction": "Write a digest.", "when": "every weekday at 9"}
    return call("draft", **usual | fields)


def changes(what="this", **fields):
    """Redrafts the conversation's card, or changes the automation with this name."""
    return call("draft", changes=what, **fields)


def manages(action, automation="this"):
    return call("manage", action=action, automation=automation)


def asks(question):
    return call("say", text=question, needs_answer=True)


def together(*replies):
    return Reply(calls=[one for reply in replies for one in reply.calls])
