import random
from datetime import UTC, datetime

import pytest

from agent.chat.timing import Phrase, Unreadable, schedule_for
from automations import schedule as schedules
from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import asks, changes, drafts

ZONE = "Europe/Berlin"
NOW = datetime(2027, 1, 13, 9, tzinfo=UTC)


def read(words):
    return schedules.read(words, zone=ZONE, now=NOW).schedule


def doubted(reading):
    return any(note.startswith(("The schedule is interpreted", "I did not take")) for note in reading.assumed)


@pytest.mark.parametrize(
    ("said", "copied", "meant"),
    [
        ("every Friday at noon post a digest", "every Friday", "every Friday at noon"),
        ("every Friday post a digest at 4pm", "every Friday", "every Friday at 4pm"),
        ("every other Friday at 4pm, a digest", "Friday at 4pm", "every other Friday at 4pm"),
        ("daily at 9am Tokyo time post it", "daily at 9am", "daily at 9am Asia/Tokyo"),
        ("a digest daily at 9am and 5pm", "daily at 9am", "daily at 9am and 5pm"),
        ("daily at 9am post it, except Sundays", "daily at 9am", "daily at 9am except Sundays"),
    ],
)
def test_what_a_copy_dropped_is_put_back_and_marked(said, copied, meant):
    reading = schedule_for(Phrase(copied, instruction="Post a digest."), said, zone=ZONE, now=NOW)

    assert (reading.schedule, doubted(reading)) == (read(meant), True)


def test_a_time_that_belongs_to_the_task_stays_out_of_the_schedule():
    phrase = Phrase("tomorrow at 9am", instruction="Say that the freeze starts at 5pm.")

    reading = schedule_for(phrase, "tomorrow at 9am say that the freeze starts at 5pm", zone=ZONE, now=NOW)

    assert reading.schedule == read("tomorrow at 9am")
    assert reading.assumed == ("I did not take “at 5pm” as part of the schedule.",)


def test_a_copy_in_two_pieces_or_another_case_is_still_a_copy():
    reading = schedule_for(Phrase("every friday at 4pm"), "EVERY FRIDAY: digest, 4pm", zone=ZONE, now=NOW)

    assert (reading.schedule, reading.assumed) == (read("every Friday at 4pm"), ())


def test_however_a_copy_is_damaged_a_wrong_schedule_is_marked():
    chance = random.Random(1)
    phrases = [
        "every other Tuesday at 4pm",
        "on the last Friday of the month at 10:30 New York time",
        "every 30 minutes from 9am to 5pm on weekdays",
        "Monday, Wednesday and Friday at 8am and 6pm",
        "every day at 7am except Sundays until 1 March",
        "tomorrow at half past 3 in the afternoon",
        "every weekday at 9 in the evening",
    ]
    wrong = 0
    for _ in range(300):
        phrase = chance.choice(phrases)
        words = phrase.split()
        start = chance.randrange(len(words))
        words[start : start + chance.randint(1, 4)] = chance.choice([[], [], ["Monday"], ["9am"], ["every"]])
        said = chance.choice(["{} post a digest", "please post a digest {}", "ok so {}, a digest"]).format(
            phrase
        )
        try:
            reading = schedule_for(Phrase(" ".join(words)), said, zone=ZONE, now=NOW)
        except Unreadable:
            continue
        if reading.schedule != read(phrase):
            wrong += 1
            assert doubted(reading), (said, words)
    assert wrong > 10


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        ("every weekday at 9am Asia/Tokyo", "8:30", "every weekday at 08:30 Asia/Tokyo"),
        ("every weekday at 8:30am", "Mondays", "every Monday at 08:30"),
        ("every Monday at 8:30am", "Tuesday", "every Tuesday at 08:30"),
        ("every Monday at 8:30am", "Tuesday at 5pm", "every Tuesday at 17:00"),
        ("every Monday at 9am", "9am and 5pm", "every Monday at 9am and 5pm"),
        ("every Monday at 9am", "Tokyo time", "every Monday at 9am Asia/Tokyo"),
        ("every Monday at 9am", "until 1 March", "every Monday at 9am until 1 March"),
        ("every Monday at 9am until 1 March", "daily at 5pm", "daily at 5pm until 1 March"),
        ("20 January at 9am", "4pm", "20 January at 4pm"),
        ("20 January at 4pm", "tomorrow", "tomorrow at 4pm"),
        ("every Monday at 9am", "hourly", "hourly"),
        ("every Monday at 9am", "on demand", "on demand"),
    ],
)
def test_a_few_words_change_only_their_part_of_a_schedule(before, words, after):
    reading = schedule_for(Phrase(words), f"make it {words}", zone=ZONE, now=NOW, before=read(before))

    assert (reading.schedule, doubted(reading)) == (read(after), True)


def test_a_phrase_that_the_grammar_refuses_is_restated_and_stays_marked_through_a_redraft(say, model):
    when = "jeden Montag um 9"
    model.script(drafts(when=when), drafts(when=when, restated="every Monday at 09:00"), changes(name="Neu"))

    (card,) = say("jeden Montag um 9 eine Zusammenfassung")
    renamed = say("nenn es Neu")[-1]

    assert rows(card)["Schedule"].startswith("Every Monday at 09:00")
    assert "I read “jeden Montag um 9” as “every Monday at 09:00”" in rows(card)["Assumed"]
    assert "interpreted" in rows(renamed)["Assumed"]


def test_words_that_are_not_in_the_request_are_marked_as_interpreted(say, model):
    model.script(drafts(when="every Tuesday at 9am"))

    (card,) = say("every Thursday at 9am say hello")

    assert "interpreted" in rows(card)["Assumed"]


def test_a_phrase_that_cannot_be_restated_becomes_a_question(say, model):
    model.responder = drafts(when="when the moon is full")

    (question,) = say("when the moon is full, howl")

    assert question.status.endswith("When should it run?")
    assert len(model.requests) == 2


def test_a_second_try_that_leaves_out_the_refused_part_is_marked(say, model):
    model.script(drafts(when="every Monday at 9am unless it rains"), drafts(when="every Monday at 9am"))

    (card,) = say("every Monday at 9am unless it rains, say hello")

    assert "I read “every Monday at 9am unless it rains” as “every Monday at 9am”" in rows(card)["Assumed"]


def test_a_time_from_a_post_that_was_thought_better_of_stays_out_of_the_schedule(say, model):
    model.script(asks("What should it do?"), drafts(when="on Fridays at 5pm"))
    say("I want something on Mondays")

    (card,) = say("never mind. Say hello on Fridays at 5pm")

    assert rows(card)["Schedule"].startswith("Every Friday at 17:00")


def test_when_one_phrase_is_split_between_two_drafts_both_are_marked():
    halves = ["8am on Sundays", "6pm on Sundays"]

    readings = [
        schedule_for(Phrase(one, others=[other]), "a recap at 8am and 6pm on Sundays", zone=ZONE, now=NOW)
        for one, other in (halves, halves[::-1])
    ]

    assert all(map(doubted, readings))
