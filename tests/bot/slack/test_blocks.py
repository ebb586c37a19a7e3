import random

import pytest

from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.places import Ref
from bot.slack.blocks import card_blocks, card_messages, notification, plainer, without_links
from tests.standins.slack import buttons_of, check_blocks, check_view, pings_in, text_of, unfurls_in

APPROVE = Button(action="approve", label="Approve", value="d:1", style="primary")
AWKWARD = [
    "<!channel>",
    "@here",
    "<@U123>",
    "*a*",
    "_b_",
    "&lt;",
    "😀",
    "\n",
    "https://a.example/x",
    "word",
    "<",
]


def test_the_largest_draft_is_shown_whole_with_its_buttons_last():
    tasks = [" ".join(f"t{task}w{word:04}" for word in range(1_000))[:8_000] for task in range(20)]
    card = Card(title="n" * 255, rows=[Row(label="Task", text=text) for text in tasks], buttons=[APPROVE])

    messages = card_messages(card)

    for blocks in messages:
        check_blocks(blocks)
    assert [buttons_of({"blocks": blocks}) for blocks in messages] == [[]] * (len(messages) - 1) + [
        ["Approve"]
    ]
    shown = text_of(messages).replace("\n", "")
    assert all(text in shown for text in [*tasks, card.title])


@pytest.mark.parametrize("seed", range(30))
def test_any_card_is_accepted_shows_its_rows_as_written_and_pings_only_its_mentions(seed):
    chance = random.Random(seed)

    def text(*sizes):
        return " ".join(chance.choices(AWKWARD, k=chance.choice(sizes)))

    rows = [
        Row(label=text(1, 2), text=text(0, 1, 3, 20, 900), before=chance.choice([None, None, text(0, 5)]))
        for _ in range(chance.choice([0, 3, 30]))
    ]
    card = Card(
        title=text(0, 3, 60),
        status=text(0, 9),
        mentions=[Ref(id="U777")],
        rows=rows,
        markdown=text(0, 30, 2_000),
        footer=[text(0, 4, 500)],
        buttons=[Button(action="run", label=f"Go {text(1, 40)}", value="1", confirm=text(0, 200))] * 2,
    )

    messages, pinged = card_messages(card), set()
    for part, blocks in enumerate(messages):
        for form in (blocks, plainer(blocks), without_links(blocks)):
            check_blocks(form)
            pinged |= pings_in({"text": notification(card, part, blocks), "blocks": form})
        assert not unfurls_in({"text": notification(card, part, blocks), "blocks": without_links(blocks)})
    assert pinged == {"U777"}
    shown = "".join(text_of(messages).replace("Continued in the thread.", "").split())
    assert all("".join(row.text.split()) in shown for row in rows)


def test_a_view_says_when_it_shows_only_the_beginning():
    blocks = card_blocks(Card(markdown="| a |\n|---|\n| b |\n\n" + "word " * 5_000), "modal")

    check_view({"type": "modal", "title": {"type": "plain_text", "text": "Run"}, "blocks": blocks}, "modal")
    assert "does not fit" in text_of(blocks)
