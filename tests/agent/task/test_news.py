"""A search in a run is for its period's news."""

from datetime import timedelta

from tests.standins.model import call
from tests.standins.web import Tavily


def test_a_search_gives_only_the_periods_news_with_dates_unless_any_age_is_asked_for(daybook, perform, model):
    ages = {
        "fresh": timedelta(hours=1),
        "stale": timedelta(hours=24, minutes=5),
        "ancient": timedelta(days=400),
    }
    with Tavily() as tavily:
        daybook.env |= tavily.env
        tavily.pages = {f"https://news.example/{name}": f"Timber story, {name}" for name in [*ages, "nodate"]}
        tavily.published = {f"https://news.example/{name}": daybook.now() - age for name, age in ages.items()}
        model.script(
            call("search_web", query="timber"), call("search_web", query="timber", any_age=True), "Done."
        )

        perform({"instruction": "Timber news.", "can_use": "web"})

    recent, any_age = (request.last for request in model.requests[1:])
    assert [name for name in [*ages, "nodate"] if name in recent] == ["fresh"]
    assert f"({tavily.published['https://news.example/fresh'].date()})" in recent
    assert "ancient" in any_age
