"""Feeds: each entry is reported once, with its link and date."""

import json
from datetime import timedelta
from email.utils import format_datetime

import pytest

from agent.meter import Meter
from agent.models import Models
from agent.task.graph import TaskAgent
from automations.model.execution.runs import TaskRun
from tests.agent.task.test_watches import seen_on_card
from tests.standins.model import error


def rss(entries):
    items = (
        f"<item><guid>{n}</guid><title>Post {n}</title><link>/p/{n}</link>"
        f"<pubDate>{format_datetime(at)}</pubDate><description>&lt;p&gt;About {n}</description></item>"
        for n, at in entries
    )
    return f'<rss version="2.0"><channel><title>Blog</title>{"".join(items)}</channel></rss>'


def atom(entries):
    items = (
        f'<entry><id>urn:{n}</id><title>Post {n}</title><link href="/p/{n}"/>'
        f"<updated>{at.isoformat()}</updated><summary>About {n}</summary></entry>"
        for n, at in entries
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Blog</title>{"".join(items)}</feed>'


def json_feed(entries):
    items = [
        {
            "id": n,
            "title": f"Post {n}",
            "url": f"/p/{n}",
            "date_published": at.isoformat(),
            "summary": f"About {n}",
        }
        for n, at in entries
    ]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "Blog", "items": items})


@pytest.fixture
def blog(daybook, site):
    daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host
    page = '<head><link rel="alternate" type="application/rss+xml" href="/posts"></head><p>Welcome'
    url, long_ago = site.answer("/", text=page, content_type="text/html"), daybook.now() - timedelta(days=30)
    daybook.save(
        tasks=[{"instruction": "Sum up.", "feeds": [url]}], schedule={"when": "hourly"}, max_retries=0
    )

    def publish(*numbers, form=rss):
        site.answer("/posts", text=form([(n, long_ago + timedelta(days=n)) for n in numbers]))

    return publish


@pytest.mark.parametrize("form", [rss, atom, json_feed])
def test_a_sites_feed_is_found_and_each_entry_is_reported_once(blog, form, on_schedule, site, model):
    model.script(error("invalid"), "A post.")

    runs = [blog(*numbers, form=form) or on_schedule() for numbers in ([1, 2], [2, 3], [2, 3], [1, 3])]

    assert [run.status if not run.quiet else "quiet" for run in runs][::3] == ["quiet", "quiet"]
    (output,) = [run.output for run in runs if run.output]
    assert f"- [Post 3]({site.origin}/p/3), " in output
    assert "undated" not in output and "Post 2" not in output
    assert "About 3" in model.requests[-1].last


def test_a_feed_that_turns_into_an_error_page_is_not_quiet(blog, on_schedule, site):
    blog(1)
    on_schedule()
    site.add("/posts", "Something went wrong")

    assert on_schedule().status == "failed"


def test_the_card_and_a_preview_show_the_latest(daybook, blog, on_schedule, site, model):
    blog(*range(8))
    model.responder = "Posts."
    run = on_schedule()
    trial = run.but(id="trial-0", version=0, tasks=(TaskRun(attempts=()),))

    models = Models()
    result = daybook.run(TaskAgent(daybook.service, models).perform(trial, Meter(trial.usage)))
    daybook.run(models.close())

    assert [n for n in range(8) if f"[Post {n}]" in result.text] == [3, 4, 5, 6, 7]
    assert seen_on_card(daybook, feeds=[site.origin])[0].endswith("/posts, whose latest entry is “Post 7”")
