"""Edit as JSON: the whole spec as text, over as many inputs as it takes, or as a file."""

from bot.slack.markdown import width
from bot.slack.views.elements import actions, button, context, section
from bot.slack.views.form.controls import FIELD, Control, Fields, Item, Sheet

INLINE_SIZE = 60_000  # at three bytes a character, this still fits a view's 250 kB
MAX_FILE_BYTES = 2_000_000  # twenty of the longest instructions, with every character escaped
MAX_SPARE = 20  # inputs; with the fifty that the longest text takes, a view has room for them
FILE = "file"


def document(sheet: Sheet) -> list[Item]:
    form = sheet.form
    inline = width(form.json_text or "") <= INLINE_SIZE
    items: list[Item] = [
        section("*The whole automation, as JSON*", button("Back to the form", "form:fields"))
    ]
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
