from automations.model.messaging.card import Card, Row
from bot.email.letter import letter
from bot.slack.blocks import card_blocks

TEXT = "Break :coffee::party-parrot: at 10:30:45, **:+1:** `:code:` arn:aws:iam:x a::b::c [:tea:](https://a.example/:x:)"


def emoji_in(node):
    if isinstance(node, dict) and node.get("type") == "emoji":
        return [node["name"]]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [name for child in children for name in emoji_in(child)]


def test_a_name_between_colons_is_an_emoji_but_not_in_code_a_time_or_an_address():
    assert emoji_in(card_blocks(Card(markdown=TEXT))) == ["coffee", "party-parrot", "+1"]
    assert "Break ☕:party-parrot: at 10:30:45" in letter(Card(markdown=TEXT), ()).get_body().get_content()


def test_what_is_being_approved_is_shown_as_it_is_written():
    assert not emoji_in(card_blocks(Card(rows=(Row(label="Task", text=TEXT),))))
