import pytest
from aiohttp import web

from automations.connections import providers
from automations.connections.browser import PART_CHARACTERS, Browser
from automations.manage import controls
from automations.model.execution.tools import Readings
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.web import Provider, Web
from automations.support.errors import Failure, Invalid
from tests.agent.task.cards import card_rows
from tests.standins.model import Reply, call
from tests.standins.web import Browserbase, Exa, Tavily

NEWS = "https://news.example/prices"
SEARCH = {"instruction": "Find the news on widgets.", "can_use": "web"}


def configured(standin):
    return Provider(name=type(standin).__name__, key=standin.key, base_url=standin.origin)


@pytest.fixture
def tavily(daybook):
    with Tavily() as tavily:
        tavily.pages[NEWS] = "The price of widgets fell."
        daybook.env |= tavily.env
        yield tavily


@pytest.fixture
def allowed(daybook, site):
    daybook.env["DAYBOOK_ALLOWED_HOSTS"] = f"wiki.example, {site.host}"
    return site


def test_a_page_in_the_instruction_is_read_without_a_key_in_one_call(perform, model, allowed):
    url = allowed.add("/status", "All systems are running, and the café is open.")
    model.script("All is well.")

    run = perform({"instruction": f"Check {url}.", "can_use": "web"})

    (request,) = model.requests
    assert "the café is open" in request.text
    assert "track()" not in request.text
    assert (run.status, run.results[0].read, request.tools) == (
        "succeeded",
        (url,),
        ["read_page", "nothing_new"],
    )


def test_a_link_on_a_page_that_was_read_can_be_followed(perform, model, allowed):
    second = allowed.answer("/more.json", text='{"part": "disk"}', content_type="application/json")
    first = allowed.add(
        "/status", 'One thing is failing today. <a href="/more.json">The details</a> say which.'
    )
    model.script(call("read_page", url=second), "The disk.")

    run = perform({"instruction": f"Check {first}", "can_use": "web"})

    assert "disk" in model.requests[1].last
    assert run.results[0].read == (first, second)


def test_a_private_address_could_not_be_checked_unless_the_operator_allows_it(perform, model, site):
    run = perform({"instruction": f"Check {site.add('/', 'Hello')}", "can_use": "web"})

    assert (run.status, site.visits, model.requests) == ("failed", [], [])
    assert "DAYBOOK_ALLOWED_HOSTS" in run.reason


@pytest.mark.parametrize("kind", [Tavily, Exa])
def test_a_search_result_can_be_opened_through_its_provider(daybook, perform, model, kind):
    with kind() as provider:
        provider.pages[NEWS] = f"The price of widgets fell \ud83d. {'More detail. ' * 1000}It ends here."
        daybook.env |= provider.env
        model.script(call("search_web", query="widgets"), call("read_page", url=NEWS), "They fell.")

        run = perform(SEARCH)

    assert NEWS in model.requests[1].last
    assert "It ends here." in model.requests[2].last
    assert run.results[0].read == (f"1 search result from {kind.__name__}", NEWS)


def test_a_fluent_answer_after_a_failed_search_could_not_check(perform, model, tavily):
    tavily.fail(432)
    model.script(call("search_web", query="widgets"), "Widgets are doing fine.")

    run = perform(SEARCH)

    assert (run.status, run.output) == ("failed", None)
    assert run.reason == "Could not check the web. The plan's credits at Tavily are used up."


def test_a_failed_read_that_later_works_is_delivered_and_stays_in_the_evidence(perform, model, tavily):
    tavily.fail(500)
    model.script(call("search_web", query="widgets"), call("search_web", query="widgets"), "They fell.")

    run = perform(SEARCH)

    assert (run.status, run.results[0].gaps) == ("succeeded", ())
    assert "Tavily answered HTTP 500" in run.results[0].read[0]


def test_a_page_that_is_down_for_a_moment_is_tried_again_by_the_tasks_policy(perform, model, allowed):
    statuses = [503, 200]

    async def flaky(_):
        return web.Response(status=statuses.pop(0), text="All systems are running.")

    model.script("All is well.")

    run = perform({"instruction": f"Check {allowed.add('/', flaky)}", "can_use": "web"}, max_retries=1)

    assert run.status == "succeeded"
    assert "HTTP 503" in run.tasks[0].attempts[0].error


def test_nothing_new_counts_only_after_something_was_read(perform, model, tavily):
    model.script(call("nothing_new"), call("search_web", query="gizmos"), call("nothing_new"))

    run = perform(SEARCH)

    assert "not checked anything" in model.requests[1].last
    assert run.quiet


def test_an_answer_that_never_looked_at_the_web_says_so(perform, model, tavily):
    model.script("Widgets are doing fine.")

    run = perform(SEARCH)

    assert run.results[0].gaps == ("the web. The model answered without looking there.",)
    assert (run.status, list(run.results[0].behind)) == ("needs_attention", ["outside"])


def test_a_task_that_needs_search_says_that_there_is_none_on_its_card_and_in_its_run(daybook, perform):
    assert "TAVILY_API_KEY" in str(card_rows(daybook, SEARCH))
    assert "TAVILY_API_KEY" not in str(card_rows(daybook, {**SEARCH, "instruction": f"Check {NEWS}"}))
    assert perform(SEARCH).reason.startswith("Could not check the web. Web search is not set up")


def test_tool_answers_beyond_the_context_are_condensed_and_the_calls_remembered(
    daybook, perform, model, tavily
):
    daybook.env["DAYBOOK_CONTEXT_TOKENS"] = "4096"
    tavily.pages[NEWS] = f"All about widgets and more. {'Some more detail. ' * 1000}Finis."
    model.script(call("search_web", query="widgets"), call("read_page", url=NEWS))
    model.responder = "Short."

    run = perform(SEARCH)

    assert run.status == "succeeded"
    assert any("Finis." in request.text for request in model.requests[2:-1])
    assert (
        f'already made:\nsearch_web {{"query": "widgets"}}\nread_page {{"url": "{NEWS}"}}'
        in model.requests[-1].text
    )


def test_the_local_model_is_given_search_results_and_no_tools(daybook, perform, model, tavily):
    (daybook.folder / "models.toml").write_text('[[models]]\nname = "local"\n')
    daybook.env |= {"DAYBOOK_CATALOGUE": str(daybook.folder / "models.toml"), "DAYBOOK_MODEL": "local"}
    model.script("They fell.")

    perform(SEARCH)

    assert "widgets fell" in model.requests[0].text
    assert model.requests[0].tools == []


def test_the_tool_loop_works_over_the_responses_api_and_survives_broken_arguments(
    daybook, perform, model, tavily
):
    (daybook.folder / "models.toml").write_text('[[models]]\nname = "scripted"\napi = "responses"\n')
    daybook.env["DAYBOOK_CATALOGUE"] = str(daybook.folder / "models.toml")
    model.script(
        Reply(calls=[("search_web", '{"query": ')]), call("search_web", query="widgets"), "They fell."
    )

    run = perform(SEARCH)

    assert {request.path for request in model.requests} == {"/v1/responses"}
    assert "not a JSON object" in model.requests[1].last
    assert (run.output, NEWS in model.requests[2].last) == ("They fell.", True)


def test_a_cancel_closes_the_request_to_the_provider(daybook, model, tavily):
    tavily.fail("hang")
    model.script(call("search_web", query="widgets"))
    daybook.save(tasks=[SEARCH])
    daybook.start("worker")
    run = daybook.call(controls.run_now, OPERATOR, "Digest")
    tavily.wait_for(lambda: tavily.requests)

    daybook.call(controls.cancel, OPERATOR, run.id)

    assert tavily.wait_for(lambda: tavily.hung_up)


@pytest.mark.parametrize("kind", [Tavily, Exa, Browserbase])
async def test_each_providers_errors_are_explained_once_and_without_the_key(kind, monkeypatch):
    spent = 432 if kind is Tavily else 402
    expected = [
        (401, "refused the key", True),
        (spent, "used up", True),
        (429, "rate", False),
        (500, "500", False),
    ]
    with kind() as standin:
        standin.pages[NEWS] = "Prices fell."
        assert await providers.read(configured(standin), NEWS) == "Prices fell."
        for status, words, permanent in expected:
            standin.fail(status)
            with pytest.raises(Failure, match=words) as failure:
                await providers.read(configured(standin), NEWS)
            assert failure.value.permanent == permanent
            assert standin.key not in str(failure.value)
        with pytest.raises(Failure, match=r"could not get the page|HTTP 404"):
            await providers.read(configured(standin), f"{NEWS}/missing")
        assert len(standin.requests) == 6

        monkeypatch.setattr(providers, "TIMEOUT_SECONDS", 0.2)
        standin.fail("hang")
        with pytest.raises(Failure, match="in time"):
            await providers.read(configured(standin), NEWS)


async def test_the_next_provider_answers_when_one_fails_and_empty_results_are_no_failure():
    with Tavily() as tavily, Exa() as exa:
        browser = Browser(Web(providers=(configured(tavily), configured(exa))), "", readings := Readings())
        tavily.fail(429)

        answers = [await browser.search("widgets"), await browser.search("widgets " * 100)]

    assert answers == ["The search found nothing."] * 2
    assert (len(tavily.requests), len(exa.requests), readings.gaps) == (2, 1, [])


async def test_a_long_page_is_read_in_parts_and_fetched_once():
    with Browserbase() as standin:
        standin.pages[NEWS] = "a" * PART_CHARACTERS + "the end"
        (tool,) = Browser(
            Web(providers=(configured(standin),)), "Read news.example/prices.", Readings()
        ).tools()

        assert (await tool.use({"url": f"{NEWS}/"})).startswith("(Part 1 of 2.)")
        assert (await tool.use({"url": NEWS, "part": 2})).endswith("\nthe end")
        with pytest.raises(Invalid, match="parts 1 to 2"):
            await tool.use({"url": NEWS, "part": 3})
        assert len(standin.requests) == 1
