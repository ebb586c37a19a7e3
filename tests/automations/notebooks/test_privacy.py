import pytest

from automations.notebooks import documents, exporting, notes, searching
from automations.support.errors import Failure, Forbidden, Invalid, NotFound


@pytest.fixture
def sees(daybook):
    return lambda person: {hit.source for hit in daybook.call(searching.search, person, "zeppelin")}


def test_each_person_finds_only_what_they_may_see_now(slack, team, daybook, add, sees):
    for name, notebook in {"a": "Team", "b": "#support", "c": "#secret", "d": "@editor"}.items():
        add(f"{name}.md", "Zeppelin", notebook, team.editor)

    assert sees(team.editor) == {"a.md", "b.md", "c.md", "d.md"}
    assert sees(team.owner) == {"a.md", "b.md"}
    with pytest.raises(Forbidden):
        sees(team.outsider)


def test_a_private_notebook_does_not_exist_for_anyone_else(slack, team, daybook, add):
    source = add("deal.md", "Zeppelin", "#secret", team.editor).document
    owner = team.owner

    async def export(service, actor, name):
        return [file async for file in exporting.files(service, actor, name)]

    for name in ("#secret", "secret", team.secret):
        for use_case, *rest in [
            (documents.listed,),
            (notes.notes,),
            (export,),
            (documents.remove, "deal.md"),
        ]:
            with pytest.raises(NotFound):
                daybook.call(use_case, owner, name, *rest)
    for name in ("deal.md", source.id, "#secret/deal.md"):
        with pytest.raises(NotFound):
            daybook.call(documents.referenced, owner, name)


def test_nobody_adds_to_a_notebook_that_is_closed_to_them(slack, team, add):
    for name in ("#secret", team.secret):
        with pytest.raises(Failure, match="can't find"):
            add("a.md", "Words", name, team.owner)
    with pytest.raises(Invalid, match="that person's own"):
        add("a.md", "Words", "@editor", team.owner)
    with pytest.raises(Forbidden):
        add("a.md", "Words", "Team", team.outsider)


def test_a_private_channel_named_without_its_hash_never_becomes_a_shared_notebook(slack, team, add, sees):
    add("a.md", "Zeppelin", "secret", team.editor)

    assert (sees(team.editor), sees(team.owner)) == ({"a.md"}, set())


def test_many_channels_notebooks_are_listed_without_asking_about_each(daybook, slack, team, add):
    for n in range(4):
        for name, member, private in [
            ("open", team.editor, False),
            ("mine", team.viewer, True),
            ("not", team.editor, True),
        ]:
            slack.add_channel(f"{name}{n}", [member], private=private)
            add("plan.md", "Words.", f"#{name}{n}")
    before = len(slack.log)

    seen = daybook.call(notes.notebooks, team.viewer)

    assert {one.name for one in seen} == {f"#{name}{n}" for name in ("open", "mine") for n in range(4)}
    assert not {"conversations.info", "conversations.members"} & {call.method for call in slack.log[before:]}
