"""The examples in README.md and the manual, taken from the pages and run."""

import json
import re
import shlex
import tomllib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from automations import schedule as schedules
from automations.manage.declared.loading import load
from automations.model.definition.parsing import read_spec
from automations.support.errors import Invalid
from bot.cli.main import main
from tests.agent.chat.scripts import drafts

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOW = datetime(2027, 1, 6, 10, 20, tzinfo=UTC)  # the dates in the examples are still to come
PROGRAMS = ("daybook", "./scripts/run", "scripts/run", ".venv/bin/daybook")
# These need another host, someone's own files or an earlier state, or do not end. Only their options are checked.
NOT_RUN = re.compile(
    r"^$|^(serve|web|bot|scheduler|worker|mcp|device|doctor|restore|webhook|connector|dataset connect)\b|(https?|s3)://"
)
FILES = {
    "suppliers.csv": "name,active,vat_id\nAcme,true,DE1\nBolt,true,\n",
    "orders.csv": "id,customer,total\n1,Acme,120.00\n",
    "prices.toml": '[[models]]\nname = "scripted"\ndollars_per_million = [1, 4]\n',
}


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, kind):
    return [child for token in tokens(page) for child in token.children or () if child.type == kind]


def fenced(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def each(*languages):
    return [pytest.param(text, id=page.name) for page in PAGES for text in fenced(page, *languages)]


def commands(page):
    """The arguments of each line that begins with the program, and the file that takes its output."""
    for block in fenced(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.split()[:1] and line.split()[0] in PROGRAMS:
                words = shlex.split(re.split(r" (?:\||&&?)(?: |$)", line)[0], comments=True)[1:]
                yield (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)


def unknown_in(words):
    """The first subcommand or option that the program does not have."""
    command = main
    for word in words:
        if word.startswith("--"):
            known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
            if word.partition("=")[0] not in {*known, "--help"}:
                return word
        elif isinstance(command, click.Group) and re.fullmatch("[a-z][a-z-]*", word):
            command = command.get_command(None, word)
            if not command:
                return word
    return None


def anchors(page):
    headings = [tokens(page)[n + 1] for n, token in enumerate(tokens(page)) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.content.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_every_command_that_a_page_names_exists(page):
    links = [one.attrs["href"] for one in inline(page, "link_open")]
    links += [one.attrs["src"] for one in inline(page, "image")]
    named = [one.content.split() for one in inline(page, "code_inline")]
    named = [re.findall(r"[^\s\[\]|]+", " ".join(words[1:])) for words in named if words[:1] == ["daybook"]]

    for path, _, anchor in (link.partition("#") for link in links if ":" not in link):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for words in [*named, *(words for words, _ in commands(page))]:
        assert not unknown_in(words), words


def test_every_page_that_a_message_points_to_exists():
    sources = [
        path for folder in ("agent", "automations", "bot", "jobs") for path in (ROOT / folder).rglob("*.py")
    ]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}

    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("text", each("json"))
def test_json_examples_are_read(text):
    data = json.loads(text)

    if "timezone" in data and "rules" in data:
        data = {"name": "A", "tasks": [{"instruction": "Go."}], "schedule": data}
    if "tasks" in data or "check" in data:
        assert read_spec(data, zone="UTC", now=NOW).spec.name == data["name"]


@pytest.mark.parametrize("text", each("toml"))
def test_toml_examples_are_loaded(daybook, tmp_path, text):
    data = tomllib.loads(text)
    (path := tmp_path / "example.toml").write_text(text)

    if "spec" in data:
        assert data["id"] in [one.id for one in load(tmp_path, data["surfaces"][0])]
    else:
        models = data.get("models", [])
        daybook.env |= {one["key_variable"]: "key" for one in models if "key_variable" in one}
        daybook.env["DAYBOOK_CATALOGUE"] = str(path)
        listed = daybook.cli("models")
        assert all(one["name"] in listed for one in models)


def test_the_schedule_phrases_are_read_or_refused_as_the_page_says():
    text = (ROOT / "docs/schedules.md").read_text(encoding="utf-8")
    sections = dict(part.partition("\n")[::2] for part in text.split("\n## "))
    rows = [line for line in sections["What you can say"].splitlines() if line.startswith("|")]
    good = re.findall("`(.+?)`", "\n".join(rows))
    bad = re.findall('"(.+?)"', sections["What is refused"])
    assert good and bad

    for phrase in good:
        assert schedules.read(phrase, zone="UTC", now=NOW).schedule or f"`{phrase}`" in rows[-1]
    for phrase in bad:
        with pytest.raises(Invalid):
            schedules.read(phrase, zone="UTC", now=NOW)


@pytest.mark.parametrize(
    "text", [one for one in each("console") if one.values[0].startswith("$ daybook when")]
)
def test_a_transcript_is_what_the_command_prints(text):
    line, _, output = text.partition("\n")

    assert CliRunner().invoke(main, shlex.split(line)[2:]).output == output


def confined(word):
    """An example's path, moved into the test's own folder."""
    return word and re.sub(r"(^|=)(?:~/|/|\.\./)+", r"\1", word)


def runnable(page):
    return [(words, file) for words, file in commands(page) if not NOT_RUN.search(" ".join(words))]


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_a_pages_commands_succeed_in_order(daybook, model, slack, team, tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    daybook.env["DAYBOOK_CATALOGUE"] = str(tmp_path / "prices.toml")
    model.responder = lambda request: "The roadmap is full."
    slack.add_user("sam")
    for notebook in ("Research", "Digests"):
        daybook.cli("source", "add", notebook, "examples/team/roadmap.md")

    for words, file in runnable(page):
        output = daybook.cli(*map(confined, words))
        if file:
            (tmp_path / confined(file)).write_text(output if isinstance(output, str) else json.dumps(output))


@pytest.mark.parametrize(
    "text", [one for one in each("sh") if re.match(r"printf .*\| daybook\n", one.values[0])]
)
def test_a_piped_conversation_ends_in_a_result(daybook, model, tmp_path, text):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    model.script(drafts(notebook="team", when="every weekday at 9"), "The roadmap is full.")

    output = daybook.cli(input="\n".join(shlex.split(text.partition("|")[0])[2:]))

    assert "The roadmap is full." in output
