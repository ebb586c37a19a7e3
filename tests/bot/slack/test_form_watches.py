from tests.bot.slack.test_form import (
    BASICS,
    editing,
    editor,  # noqa: F401
)


def test_a_watch_with_a_condition_is_made_in_the_form(daybook, editor):  # noqa: F811
    editor.press("Create manually")

    editor.save(
        BASICS
        | {
            "Pages to watch": "https://a.example/1\nb.example",
            "Only tell me if": "it is cheaper",
            "Its own earlier results to read": "2",
        }
    )

    task = daybook.show().spec.tasks[0]
    assert (task.watch, task.only_if, task.earlier_runs) == (
        ("https://a.example/1", "https://b.example"),
        "it is cheaper",
        2,
    )


def test_emptying_them_and_ticking_reminder_makes_a_reminder(daybook, editor):  # noqa: F811
    editing(
        daybook,
        editor,
        tasks=[{"instruction": "Hi.", "watch": ["a.example"], "only_if": "so", "earlier_runs": 1}],
    )

    editor.save(
        {
            "Pages to watch": "",
            "Only tell me if": "",
            "Its own earlier results to read": "",
            "Reminder": ["Post the instruction as it is, with no model"],
        }
    )

    assert daybook.show().spec.tasks[0].reminder
