"""The form opens with the fields that matter, and folds the rest."""

from tests.bot.slack.clicking import cast
from tests.standins.slack import text_of


def test_the_first_fields_are_enough_and_the_folded_ones_are_kept(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    editor.open_home()

    form = editor.press("Create manually", unfold=False)
    inputs = [text_of(block["label"]) for block in form["blocks"] if block["type"] == "input"]
    assert inputs == [
        "Name",
        "Instruction",
        "Channels to read",
        "Repeat",
        "At",
        "Post in channels",
        "Send to people",
    ]
    editor.fill({"Name": "Digest", "Instruction": "Sum up."})
    editor.press("More options")
    editor.save({"Retries": "5"})

    editor.press("Edit", unfold=False)
    assert "Also set: Retries" in editor.sees
    editor.save({"Name": "Renamed"})
    assert daybook.show("Renamed").spec.max_retries == 5
