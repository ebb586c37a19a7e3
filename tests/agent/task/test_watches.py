"""What a page watch reports, what it lets pass, and what it refuses to call unchanged."""

import json
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.connections import devtools
from automations.connections.pages import Page
from automations.connections.watching import noise, reading, values
from automations.connections.watching.views import Learned
from automations.drafts import drafting, replays
from automations.drafts.cards import draft_card
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR, privately
from automations.store import layout
from automations.store.structures import PREFIX
from benchmarks.watches import second_set
from benchmarks.watches.pairs import PAIRS

PAGES = Path(__file__).with_name("pages")
TYPES = {".html": "text/html", ".json": "application/json", ".xml": "application/rss+xml"}
HOUR = timedelta(hours=1)


def show(site, name, version):
    (file,) = PAGES.glob(f"{name}.{version}.*")
    return site.answer(f"/{name}", body=file.read_bytes(), content_type=TYPES[file.suffix])


def seen_on_card(daybook, **task):
    spec = read_spec(
        {"name": "W", "tasks": [{"instruction": "Look.", **task}]}, zone="UTC", now=daybook.now()
    )
    draft = daybook.call(drafting.compose, OPERATOR, drafting.Proposal(spec.spec), privately(OPERATOR))
    rows = draft_card(daybook.call(replays.added, draft), daybook.now()).rows
    return [f"{row.label}: {row.text}" for row in rows if row.text.startswith("http")]


def view(html, part=None):
    return reading.view(Page("https://shop.example/", html.encode(), "text/html", None), part, None)


def test_all_that_a_visitor_sees_is_reported_with_before_and_after(watching, on_schedule, site, model):
    changing = [
        "button",
        "option",
        "price-aside",
        "price-form",
        "pricing-cards",
        "link-list",
        "status-banner",
    ]
    names = [*changing, "jsessionid", "key-order"]
    [show(site, name, 1) for name in names]
    watching(*(f"/{name}" for name in names))
    model.responder = "Changed."

    first = on_schedule()
    [show(site, name, 2) for name in names]
    second = on_schedule()

    assert first.quiet
    assert [name for name in names if f"/{name}>" in second.output] == changing
    assert "Before: Sold out (disabled)  \n  After: Add to cart" in second.output
    assert "Under “Team”  \n  Before: $29/month  \n  After: $39/month" in second.output
    assert f"+ Head of Sales, Japan ({site.origin}/jobs/3)" in model.requests[0].last


def test_a_watched_feed_is_read_by_entry(watching, on_schedule, site, model):
    watching("/build-date")
    model.responder = "An advisory."

    runs = [show(site, "build-date", version) and on_schedule() for version in (1, 2, 3)]

    assert [run.quiet for run in runs] == [True, True, False]
    assert runs[2].output.endswith(":\n\n- [Advisory 3](https://example.com/a/3), undated")
    assert "<item>" not in model.requests[0].last


def test_a_wall_is_one_failed_read_and_the_good_copy_is_kept(watching, on_schedule, site, model):
    watching("/wall")

    runs = [show(site, "wall", version) and on_schedule() for version in (1, 2, 3)]

    assert [(run.status, run.quiet) for run in runs[1:]] == [("failed", False), ("succeeded", True)]
    assert "check for robots" in runs[1].reason
    assert not model.requests


def test_a_dead_page_is_announced_once_and_the_others_go_on(daybook, watching, on_schedule, site, model):
    site.add("/a", "A is one.")
    watching("/a", "/gone", spec={"destinations": ["terminal"]})
    model.responder = "Changed."

    runs = [on_schedule() for _ in range(4)]
    site.add("/a", "A is <b>*two*</b> [x](https://other.example).")
    last = on_schedule()

    assert [(run.status, len(run.deliveries)) for run in runs] == [
        ("needs_attention", posts) for posts in (1, 0, 0, 0)
    ]
    assert (daybook.show().status, len(last.deliveries)) == ("active", 1)
    assert r"After: A is \*two\* \[x\](https://other.example)." in last.output


def test_a_counter_is_learned_and_a_rising_price_never_is(watching, on_schedule, site, model):
    watching("/trees", "/gold")
    model.responder = "Changed."

    runs = []
    for n in range(5):
        site.add("/trees", f"Our forest</p><p>Trees planted: {1200 + 7 * n}")
        site.add("/gold", f"Price of gold</p><p>{2400 + 7 * n}")
        runs.append(on_schedule())

    assert ["Trees" in run.output for run in runs[1:]] == [True, True, True, False]
    assert "From now on this is ignored" in runs[3].output
    assert "After: 2428" in runs[4].output
    assert any("“Trees planted: 1228”" in phrase for phrase in runs[4].results[0].read)


def test_what_differs_at_every_request_is_ignored_beside_a_change(watching, on_schedule, site, model):
    sayings, state = count(), ["Closed"]

    async def page(_):
        saying = "".join(chr(97 + int(digit)) for digit in str(next(sayings)))
        text = f"<p>{state[0]}<h2>A saying that someone in the workshop is fond of</h2><p>Mind the {saying}"
        return web.Response(text=text, content_type="text/html")

    site.add("/", page)
    watching("/")
    model.responder = "Changed."

    quiet = [on_schedule().quiet, on_schedule().quiet]
    state[0] = "Open"

    assert quiet == [True, True]
    assert on_schedule().output.endswith(":\n\n- Before: Closed  \n  After: Open")


def test_an_unchanged_page_is_not_sent_again(watching, on_schedule, site):
    async def page(request):
        held = request.headers.get("If-None-Match") == '"v1"'
        return web.Response(status=304) if held else web.Response(text="Open", headers={"ETag": '"v1"'})

    site.add("/", page)
    watching("/")

    assert [on_schedule().quiet for _ in range(3)] == [True] * 3
    assert ["If-None-Match" in visit.headers for visit in site.visits] == [False, True, True]


def test_a_narrowed_watch_shows_its_part_on_the_card_and_minds_nothing_else(
    daybook, watching, on_schedule, site
):
    url = show(site, "pricing-cards", 1)
    watching("/pricing-cards", watch_part="the Business plan")

    first = on_schedule()
    show(site, "pricing-cards", 2)

    assert (first.quiet, on_schedule().quiet) == (True, True)
    assert seen_on_card(daybook, watch=[url], watch_part="the Team plan") == [
        f"Sees today: {url}\n5 lines: Team · $39/month · Team support · Shared folders · Start"
    ]
    assert "Nothing on it matches" in seen_on_card(daybook, watch=[url], watch_part="#enterprise")[0]


@pytest.mark.parametrize(
    ("name", "part", "lines"),
    [
        ("price-aside", "the price", ["Price: €89.00"]),
        ("price-aside", "aside.buy-box", ["Price: €89.00", "In stock"]),
        ("link-list", "open roles", ["Open roles", "Support lead", "Designer", "Accountant"]),
        ("wall", "Team price", ["Team | $29"]),
        ("button", "the button", ["Sold out (disabled)"]),
        ("status-banner", "the banner", ["All systems operational"]),
    ],
)
def test_a_part_is_found(name, part, lines):
    assert view((PAGES / f"{name}.1.html").read_text(), part).lines == lines


def test_damaged_markup_is_read_as_a_browser_reads_it():
    assert view("<p>Open&#1; <!-- x -->today&#xFFFE;</body></html><p>Until six").lines == [
        "Open today",
        "Until six",
    ]


def test_without_a_browser_a_shell_is_never_unchanged(daybook, watching, on_schedule, site, monkeypatch):
    monkeypatch.setattr(devtools, "installed", lambda: None)
    urls = [show(site, "loading", 1), show(site, "noscript", 1)]
    watching("/loading", "/noscript")

    run = on_schedule()

    assert (run.status, run.reason.count("install Chromium")) == ("failed", 2)
    assert [row[:15] for row in seen_on_card(daybook, watch=urls)] == ["Could not check"] * 2


@pytest.mark.parametrize(
    "pair", [one for one in (*PAIRS, *second_set.PAIRS) if len(one.after) == 1], ids=lambda one: one.name
)
def test_each_pair_of_the_benchmark(pair):
    def read(text, before=None):
        return reading.view(Page("https://a.example/", text.encode(), pair.media_type, None), None, before)

    before = read(pair.before).lines
    now = read(pair.after[0], before)
    changed = noise.sift(before, now.lines, HOUR, "", Learned()).before != now.lines

    assert ("unreadable" if now.fault else "change" if changed else "noise") == pair.truth


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ('API <img src="/img/{}.png?v=2">', "green", "red"),
        ('<span class="h-2 rounded-full bg-{}-500"></span> API', "green", "yellow"),
        ('<span class="status" style="background: {}"></span> API', "#0a0", "#d00"),
        ('<table><tr><td>SSO<td><i class="fa fa-{}"></i></table>', "times", "check"),
        ('<ul><li class="size {}">M</li></ul>', "is-sold-out", ""),
        ("Price list, last updated {}", "4 January 2027", "5 January 2027"),
        ("Last modified: {}", "2026-03-01 10:00", "2027-01-02 09:12"),
    ],
)
def test_a_state_without_words_and_the_date_of_an_edit_are_changes(text, old, new):
    before, now = (view(f"<h1>Shop</h1><div>{text.format(one)}</div>").lines for one in (old, new))

    assert noise.sift(before, now, HOUR, "", Learned()).before != now


def test_the_card_names_what_the_watch_will_ignore(daybook, site):
    daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host
    page = "<h1>Plane</h1><p>$29, updated 10:31</p><p>1,209 views</p><p>412 stars</p><p>Only 7 left</p>"
    url = site.answer("/plane", body=page.encode(), content_type="text/html")

    (row,) = seen_on_card(daybook, watch=[url], instruction="Tell me of the stars.")

    assert row.endswith("counters: “10:31” in “$29, updated 10:31”, “1,209” in “1,209 views”")


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("Today's hours: 9:00 - {}", "17:00", "15:00"),
        ("Delivery {}", "today", "5 January"),
        ("Queue wait: {} min", "10", "70"),
        ("Rovers {} points", "41", "44"),
        ("Server: nginx-{}", "1", "2"),
        ("Best lap {}", "1:22:10", "1:23:45"),
        ("Train leaves {}", "10:07", "11:07"),
        ("{} weeks remaining", "6", "2"),
    ],
)
def test_a_figure_that_only_looks_like_a_clock_or_a_counter_is_a_change(line, old, new):
    before = ["News", line.format(old)]

    assert noise.sift(before, ["News", line.format(new)], HOUR, "", Learned()).before == before


def test_a_counter_that_the_task_names_is_not_noise():
    before, now = ["Daybook", "4,101 stars"], ["Daybook", "4,108 stars"]

    assert noise.sift(before, now, HOUR, "Tell me how many stars it has", Learned()).before == before


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["Updated ", "Views: ", "Served by ", "© ", "Ends in ", ""]),
    st.sampled_from(["${}", "€ {}", "{} USD", "{}円"]),
    st.sampled_from([" views", " ago", " people viewing", " left", ""]),
    st.lists(st.integers(1, 99_999), min_size=6, max_size=6, unique=True),
)
def test_no_price_is_ever_noise(lead, price, tail, amounts):
    versions, learned = [["Lamp", lead + price.format(one) + tail] for one in sorted(amounts)], Learned()

    for before, now, again in zip(versions, versions[1:], versions[2:], strict=False):
        sifted = noise.sift(before, now, HOUR, "", learned, [again])
        learned = sifted.learned
        assert sifted.before == before


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a.[ \n", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab.", max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(_JSON, _JSON)
def test_json_has_the_same_lines_exactly_when_it_has_the_same_value(one, other):
    def lines(value, **style):
        return values.lines(json.dumps(value, **style).encode())

    assert lines(one) == lines(one, indent=2, sort_keys=True)
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert (lines(one) == lines(other)) == same


def test_a_copy_in_stored_format_1_neither_alerts_nor_loses_a_change(
    daybook, watching, on_schedule, site, model, redis_server
):
    urls = [site.add("/same", "Pro costs $10."), site.add("/dearer", "Pro costs $12.")]
    watching("/same", "/dearer")
    old = json.dumps([{"at": (daybook.now() - 24 * HOUR).isoformat(), "text": "Pro costs $10."}])
    redis_server.client.hset(
        PREFIX + layout.page_copies(daybook.show().id).name, mapping=dict.fromkeys(urls, old)
    )
    model.responder = "Changed."

    first, second = on_schedule(), on_schedule()

    assert (
        first.output == f"Changed.\n\nOn <{urls[1]}>:\n\n- Before: Pro costs $10.  \n  After: Pro costs $12."
    )
    assert second.quiet
