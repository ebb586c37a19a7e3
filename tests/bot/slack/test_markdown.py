import itertools
import random
import re

import pytest

from bot.slack.markdown import PAGE_SIZE, inert, pages, plain_pages
from tests.standins.slack import check_blocks, check_view, pings_in, text_of, unfurls_in
from tests.standins.slack.blockkit import walk

CALLERS_BLOCKS = [{"type": "section", "text": {"type": "mrkdwn", "text": "x" * 1000}}] * 4
PINGS = ["<!channel>", "<!here|here>", "<@U123>", "<!subteam^S1>", "@here", "_@channel_", "/@everyone"]
NOISE = [
    *PINGS,
    *"*_`~[]()<>|#!\\&-\n\t",
    "\n\n",
    "```",
    "\n> ",
    "\n- ",
    "\n  - ",
    "\n# ",
    "😀" * 300,
    "\ud83d",
]
NOISE += ["\n|a|b|\n|-|-|\n", "&lt;!here&gt;", "](https://example.com)", "![", "<br>", "\n---\n", "\n7. "]


def of_type(kind, blocks):
    return [node for node in walk(blocks) if node.get("type") == kind]


def assert_slack_takes(result, surface="message"):
    for page in result:
        assert page
        if surface == "message":
            check_blocks(page + CALLERS_BLOCKS)
        else:
            title = {"type": "plain_text", "text": "Result"}
            check_view({"type": surface, "title": title, "blocks": page + CALLERS_BLOCKS}, surface)
        assert not pings_in({"blocks": page})
        assert not unfurls_in({"blocks": page, "unfurl_links": False, "unfurl_media": False})


def document(chance):
    """Well-formed Markdown in which every word and link is numbered."""
    numbers = itertools.count()

    def words(most):
        forms = ["w{}w"] * 6 + ["**w{}w**", "`w{}w`", "[w{0}w and more](https://example.com/{0})"]
        picked = [chance.choice(forms).format(next(numbers)) for _ in range(chance.randint(1, most))]
        return " ".join([*picked, chance.choice(["", "", "😀", *PINGS[:1], *PINGS[2:]])])

    def several():
        return range(chance.choice([1, 3, 8, 120]))

    def table():
        columns = range(chance.choice([1, 3, 3, 22]))
        rows = ["|" + "|".join(words(1) for _ in columns) + "|" for _ in several()]
        return "\n".join(["|" + "head|" * len(columns), "|" + "-|" * len(columns), *rows])

    kinds = [
        lambda: words(chance.choice([10, 900])),
        lambda: "#" * chance.randint(1, 4) + " " + words(30),
        lambda: "\n".join("> " + words(20) for _ in several()),
        lambda: "\n".join(chance.choice(["- ", "1. ", "   - "]) + words(12) for _ in several()),
        lambda: (
            "```\n" + "\n".join(f"w{next(numbers)}w " * chance.choice([1, 9]) for _ in several()) + "\n```"
        ),
        lambda: "---",
        table,
    ]
    return "\n\n".join(chance.choice(kinds)() for _ in range(chance.randint(1, 12)))


@pytest.mark.parametrize("seed", range(24))
def test_any_document_arrives_whole_in_order_and_within_slacks_limits(seed):
    markdown, surface = document(random.Random(seed)), ["message", "home", "modal"][seed % 3]

    result = pages(markdown, surface=surface)

    assert_slack_takes(result, surface)
    assert re.findall(r"w\d+w", text_of(result)) == re.findall(r"w\d+w", markdown)
    links = [(link["text"], link["url"]) for link in of_type("link", result)]
    assert links == re.findall(r"\[(.*?)\]\((.*?)\)", markdown)


@pytest.mark.parametrize("seed", range(12))
def test_broken_markdown_is_accepted_loses_no_word_and_pings_nobody(seed):
    chance = random.Random(seed)
    for size in [3, 10, 30, 100] * 5 + [1000]:
        text = "".join(chance.choice([*NOISE, *[f" w{i}w "] * 9]) for i in range(size))
        # A lone word after a code fence names its language.
        words = set(re.findall(r"w\d+w", re.sub(r"(```|~~~).*", "", text)))

        for result in (pages(text), plain_pages(text)):
            assert_slack_takes(result)
            assert words <= set(re.findall(r"w\d+w", str(result)))
        section = {"type": "section", "text": {"type": "mrkdwn", "text": inert(text)}}
        assert not pings_in({"text": inert(text), "link_names": True, "blocks": [section]})


def test_inert_text_reads_as_written_and_keeps_addresses_usable():
    text = "<@U1> & <https://a.example|b> &lt; @here"

    assert text_of({"text": inert(text)}) == text
    assert "<" not in inert(text)
    assert inert("sam@example.com https://example.com/@sam") == "sam@example.com https://example.com/@sam"


def test_a_short_result_is_one_formatted_message():
    markdown = (
        "# Digest\n\n**Two** ~~old~~ `x`\n\n3. one\n   - inner\n4. two\n\n> said\n\n```py\na < b\n```\n---"
    )

    [page] = pages(markdown)

    assert [block["type"] for block in page] == ["header", *["rich_text"] * 4, "divider"]
    styles = {node["text"]: node["style"] for node in of_type("text", page) if "style" in node}
    assert styles == {"Two": {"bold": True}, "old": {"strike": True}, "x": {"code": True}}
    lists = [(run["style"], run["indent"], run.get("offset")) for run in of_type("rich_text_list", page)]
    assert lists == [("ordered", 0, 2), ("bullet", 1, None), ("ordered", 0, 3)]
    assert text_of(of_type("rich_text_quote", page)) == "said"
    assert text_of(of_type("rich_text_preformatted", page)) == "a < b"


def test_a_long_result_is_a_short_post_and_no_page_ends_on_a_heading():
    markdown = "\n\n".join(f"## Topic {i}\n\n" + "word " * 90 for i in range(40))

    first, *rest = pages(markdown, first_limit=1000)

    assert 400 < len(text_of(first)) <= 1000
    assert len(rest) == 3
    assert all(page[-1]["type"] != "header" for page in [first, *rest])
    assert len(text_of(pages(markdown, first_limit=PAGE_SIZE)[0])) > 6000


def test_a_split_table_repeats_its_header():
    result = pages("|Name|Count|\n|-|-|\n" + "\n".join(f"|n{i}||" for i in range(450)))

    assert_slack_takes(result)
    tables = of_type("table", result)
    assert {text_of(table["rows"][0]) for table in tables} == {"Name\nCount"}
    assert sum(len(table["rows"]) - 1 for table in tables) == 450


def test_a_modal_shows_a_table_as_labelled_items():
    assert text_of(pages("|Name|Count|\n|-|-|\n|a|1|", surface="modal")) == "Name: a\nCount: 1"


def test_split_code_keeps_every_line_as_written():
    code = "\n".join(f"    line(*{i}*)  # <b> &amp;" for i in range(900))

    result = pages(f"```\n{code}\n```")

    assert len(result) > 2
    assert text_of(of_type("rich_text_preformatted", result)) == code


@pytest.mark.parametrize(
    ("markdown", "links"),
    [
        ("![chart](https://a.example/c.png)", [("chart", "https://a.example/c.png")]),
        ("![](https://a.example/c.png)", [("https://a.example/c.png",) * 2]),
        ("https://a.example/" + "x" * 1200, [("https://a.example/" + "x" * 1200,) * 2]),
        ("(see https://a.example/x_(y)).", [("https://a.example/x_(y)",) * 2]),
        ("[https://a.example](https://b.example)", [("https://a.example",) * 2, ("https://b.example",) * 2]),
        ("[open](slack://user?id=U1) [run](javascript:alert(1))", []),
    ],
)
def test_images_and_addresses_become_honest_web_links(markdown, links):
    assert [(link["text"], link["url"]) for link in of_type("link", pages(markdown))] == links


@pytest.mark.parametrize(
    "markdown",
    [
        ">" * 5000 + " kept",
        "".join("  " * depth + "- x\n" for depth in range(60)) + "  " * 60 + "- kept",
        "[" * 2000 + "kept" + "]" * 2000,
        "![" * 300 + "kept" + "](https://a.example)" * 300,
        "*a " * 2000 + "kept" + " a*" * 2000,
        "|a|\n|-|\n|one|kept|",
        "|a|\n|-|\n|" + "long " * 4000 + "kept|",
        "[1]: kept",
        "[a](https://a.example/" + "x" * 9000 + "/kept)",
        "😀" * 30_000 + " kept",
        "<@U" * 9000 + " kept",
    ],
    ids=lambda markdown: ascii(markdown[:12]),
)
def test_text_that_parsers_drop_or_choke_on_is_kept(markdown):
    result = pages(markdown)

    assert_slack_takes(result)
    assert "kept" in text_of(result)


def test_blank_text_gives_no_pages():
    assert pages(" \n") == plain_pages(" \n") == []


def test_a_screenful_is_one_post_however_long_its_links_are():
    item = "- " + "word " * 25 + f"[[1]](https://team.slack.com/archives/{'1' * 60}) " * 2

    assert len(pages("\n".join([item] * 18))) == 1
