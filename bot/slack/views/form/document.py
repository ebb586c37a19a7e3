"""Edit as JSON: the whole spec as text, over as many inputs as it takes, or as a file."""

import json
from datetime import datetime

from automations.drafts import transfer
from automations.model.definition.parsing import Reading, read_spec
from bot.slack.markdown import width
from bot.slack.views.elements import actions, button, context, section
from bot.slack.views.form.controls import FIELD, Control, Fields, Item, Sheet
from bot.slack.views.form.state import Form

INLINE_SIZE = 60_000  # at three bytes a character, this still fits a view's 250 kB
MAX_FILE_BYTES = 2_000_000  # twenty of the longest instructions, with every character escaped
MAX_SPARE = 20  # inputs; with the fifty that the longest text takes, a view has room for them
FILE = "file"


def text_of(form: Form) -> str:
    data = dict(form.in_its_lane)
    if form.rescheduled:
        data["schedule"] = {"when": form.timing.text, "timezone": form.timing.zone}
    return json.dumps(data, indent=2, ensure_ascii=False)


def document(sheet: Sheet) -> list[Item]:
    form = sheet.form
    inline = width(form.json_text or "") <= INLINE_SIZE
    items: list[Item] = [section("*The whole spec, as JSON*", button("Back to the form", "form:fields"))]
    if inline:
        hint = 'The boxes are read as one text. A schedule may be {"when": "daily at 9", "timezone": "UTC"}.'
        items += Fields(vars(form)).text("json_text", "JSON", spare=form.spare, hint=hint)
    else:
        items.append(context("It is too long to edit here. Get it as a file, change that, and upload it."))
    upload = {"type": "file_input", "action_id": FIELD, "max_files": 1}
    return [
        *items,
        *actions(
            button("More room to write", "form:room") if inline and form.spare < MAX_SPARE else None,
            button("Send me the file", "form:download"),
            button("Undo JSON changes", "form:json"),
        ),
        # Its content has to be fetched, so the form's flow takes it.
        Control(FILE, "Upload a JSON file", upload, [], lambda files: None, hint="It replaces the text."),
    ]


def read(form: Form, content: str | bytes, now: datetime) -> Reading:
    transfer.check_shape(data := transfer.parse(content))
    return read_spec(data, zone=form.timing.zone, now=now)
