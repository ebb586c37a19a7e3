"""What the chat says before it is asked anything, and its help."""

import shlex
from pathlib import Path

from automations.drafts import drafting
from automations.model.messaging.places import OPERATOR
from automations.model.messaging.words import counted
from automations.runs import browsing
from automations.store.context import Service
from bot.first_steps import EXAMPLES, REQUEST
from bot.terminal.screen import Screen

DRAFTS_COUNTED = 100

HELP = [
    ("Plain words", 'Ask for an automation, change one ("make it 8:30"), or ask a question.'),
    ("After a result", 'Ask about it ("why item 2?"), or improve it ("leave out the bumps from now on").'),
    ("approve, run now, …", 'Press a button on the newest card that has it. "approve 2" means card 2.'),
    ("edit", "Change a draft, a field at a time, or a result that waits for review."),
    ("/json", "Change all of a draft, as JSON in your editor."),
    ("/add [NOTEBOOK] PATH…", "Add files or folders to a notebook, by default one named after the folder."),
    ("/list", "List your automations."),
    ("/notes NOTEBOOK", "Show its newest notes, to edit or delete one, or the notebook."),
    ("/drafts", "Show the drafts that are waiting for approval."),
    ("/help", "Show this. `daybook --help` lists the commands outside the chat."),
    ("/quit", "Leave. So does Ctrl-D."),
]


async def greet(service: Service, screen: Screen) -> None:
    screen.say("Daybook", "bold")
    screen.say("Say what you want done, and when. /help lists the commands.\n", "dim")
    if drafts := await drafting.waiting_for(service, OPERATOR, limit=DRAFTS_COUNTED):
        screen.say(f"Waiting for approval: {counted(len(drafts), 'draft')}. Type /drafts.\n", "yellow")
    elif not (await browsing.page(service, OPERATOR, "all", limit=1)).automations:
        screen.say("To try it:")
        screen.pairs(_first_steps())


def _first_steps() -> list[tuple[str, str]]:
    if EXAMPLES.is_dir():
        near = EXAMPLES.relative_to(Path.cwd()) if EXAMPLES.is_relative_to(Path.cwd()) else EXAMPLES
        add = ("Add the examples", f"/add {shlex.quote(str(near))}")
    else:
        add = ("Add some documents", "/add team PATH")
    return [add, ("Then ask", REQUEST)]
