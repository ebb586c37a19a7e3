"""Each provider, from a base URL, a key and a model name."""

import json
import re
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from agent.final import final_text, is_written_call
from agent.models import Models
from automations.drafts import chat
from automations.manage import controls
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR
from automations.runs import live
from automations.support.values import new_id
from bot.settings import Settings, load_catalogue
from tests.agent.chat.conftest import Talk
from tests.agent.chat.scripts import drafts
from tests.harness import wait_for
from tests.standins.model import Reply, call, error
from tests.standins.providers import PROVIDERS, THOUGHT, VLLM, Anthropic, Gemini, Ollama, OpenAI
from tests.standins.web import Site


@pytest.fixture
def using(daybook):
    started = []

    def use(provider):
        started.append(provider.__enter__())
        daybook.env |= {"OPENAI_BASE_URL": provider.url, "DAYBOOK_MODEL": provider.name}
        daybook.env |= {"DAYBOOK_EMBEDDINGS": "off", "DAYBOOK_ALLOWED_HOSTS": "127.0.0.1"}
        return provider

    yield use
    daybook.stop()
    for provider in started:
        provider.__exit__(None, None, None)


def ran(daybook, name="Digest"):
    count = len(daybook.runs(name))
    daybook.call(controls.run_now, OPERATOR, name)
    return daybook.wait_for_run(name, count + 1)


def asked(daybook, talk, text, **fields):
    """The last card that answers it, through a worker, and streamed as for a door that follows."""
    turn = Turn(
        id=new_id(),
        conversation=talk.id,
        actor=OPERATOR,
        place=talk.place,
        text=text,
        at=daybook.now(),
        **fields,
    )
    daybook.call(live.expect, turn.id)
    daybook.call(chat.receive, turn)
    wait_for(lambda: daybook.call(chat.answered, turn.id))
    return talk.cards()[-1]


def model_check(daybook):

    return next(
        one
        for one in json.loads(daybook.invoke("doctor", "--json").stdout)["checks"]
        if one["check"] == "model"
    )


@pytest.mark.parametrize("kind", PROVIDERS)
def test_the_journey_with_tool_steps(daybook, using, kind):
    provider, talk = using(kind()), Talk(daybook, None)
    daybook.start("worker")
    with Site() as site:
        address = site.add("/status", "All systems are working today.")
        instruction = f"Say whether anything is down. Look for more pages from {address}"
        draft = drafts(name="Digest", when="every day at 9", instruction=instruction, can_use="web")
        looking = Reply(calls=[("look_up", {}), ("search", {"query": "status of things"})])
        provider.script(looking, draft, call("read_page", url=address), "Nothing is down.")

        talk.press(asked(daybook, talk, f"every day at 9, check {address}"))
        run = ran(daybook)
        assert (run.status, run.output, run.usage.tool_calls) == ("succeeded", "Nothing is down.", 1)
        assert [one["text"] for one in daybook.cli("notes", "Notes", "--json")] == ["Nothing is down."]

        provider.script("It runs **daily**.", error("no_quota"))
        assert asked(daybook, talk, "when does it run?").markdown == "It runs **daily**."
        assert "credit or quota" in ran(daybook).reason
    assert len(provider.refusals) == isinstance(provider, OpenAI)  # once, to learn that tools need Responses


@pytest.mark.parametrize("kind", [Anthropic, Gemini, VLLM, Ollama])
def test_what_does_not_fit_is_condensed_in_parts(daybook, using, slack, team, kind):
    provider = using(kind(responder="Notes on it [s1]", context_tokens=4_096))
    daybook.save(tasks=[{"instruction": "Sum up.", "channels": ["#support"]}])
    for number in range(400):
        at = daybook.now() - timedelta(hours=1)
        slack.seed(team.editor, team.support, f"Entry {number} is about nothing much at all.", at=at)
    daybook.start("worker")

    assert ran(daybook).status == "succeeded"
    whole = " ".join(one.text for one in provider.requests if one.status == 200 and len(one.messages) > 1)
    assert set(re.findall(r"Entry (\d+) ", whole)) == set(map(str, range(400)))


@pytest.mark.parametrize("kind", [OpenAI, Anthropic])
def test_a_filtered_refused_or_unpaid_answer_fails_with_its_cause(daybook, using, kind):
    provider = using(kind())
    daybook.env["DAYBOOK_IMAGE_MODEL"] = "painter"  # so that there is a tool, and OpenAI needs Responses
    daybook.save(max_retries=0)
    daybook.start("worker")
    spent = {"error": {"code": "credit_balance_exhausted", "type": "insufficient_quota", "message": "No."}}
    endings = {
        "content filter": Reply("Half of", finish_reason="content_filter"),
        "declined to answer: I can't": Reply(refusal="I can't help with that."),
        "credit or quota": Reply(raw=(429, spent)),
    }
    if kind is not OpenAI:
        endings["broke off"] = Reply("Half of", finish_reason="error")

    for cause, reply in endings.items():
        provider.script(reply)
        run = ran(daybook)
        assert (run.status, run.output, cause in run.reason) == ("failed", None, True), run.reason
    assert not getattr(provider, "stored", None)


def test_a_default_that_is_gone_gives_way_to_the_next_and_the_owners_hear_once(daybook, using, slack, team):
    provider = using(OpenAI(responder="Hello."))
    del daybook.env["DAYBOOK_MODEL"]
    daybook.save(model="gpt-5-mini")
    for count in (1, 2):
        daybook.call(controls.run_now, OPERATOR, "Digest")
        daybook.start("worker")
        assert daybook.wait_for_run(count=count).output == "Hello."
        slack.wait_for_post(slack.dm(team.owner), 'Daybook is using "gpt-6-luna"')
        daybook.stop()
    assert len(slack.posts(slack.dm(team.owner), containing="changed models")) == 1

    provider.script(call("get_weather", city="Lisbon"), "Foggy.")
    assert model_check(daybook)["status"] == "warning"
    assert "did not call a tool" in model_check(daybook)["detail"]


def test_a_gateway_with_no_responses_and_no_streams_still_works(daybook, using):
    class Gateway(OpenAI):
        apis = ("chat/completions",)

        async def _send(self, http, request, reply, whole):
            request.body["stream"] = False
            return await super()._send(http, request, reply, whole)

    using(Gateway(responder="Hello."))
    daybook.start("worker")

    assert asked(daybook, Talk(daybook, None), "hi").markdown == "Hello."


def test_a_file_with_no_words_leaves_no_empty_message(daybook, using, slack, team):
    using(Anthropic("It is about tea."))
    daybook.start()
    place = slack.dm(team.editor)
    slack.say(
        team.editor,
        place,
        "",
        files=[slack.add_file(team.editor, "tea.txt", b"Tea is brewed at eighty degrees.")],
    )
    slack.wait_for_post(place, "now has the file")
    slack.say(team.editor, place, "what is it about?")

    slack.wait_for_post(place, "It is about tea.")


def test_a_known_models_context_is_used_unless_one_is_set(daybook):

    async def sizes(**more):
        given = {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://api.openai.com/v1", **more}
        given["DAYBOOK_HOME"] = str(daybook.folder)
        catalogue, models = load_catalogue(Settings.model_validate({**given, "ENVIRONMENT": {}})), Models()
        await models.close()
        assert catalogue.choose(None, "vision").fallbacks
        assert models.connection(catalogue.choose(None)).way.api == "responses"
        return models.sized(catalogue.choose(None)).context_tokens

    assert daybook.run(sizes()) > 1_000_000
    assert daybook.run(sizes(DAYBOOK_CONTEXT_TOKENS="128000")) == 128_000
    assert daybook.run(sizes(DAYBOOK_MODEL="unheard-of")) == 128_000


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        (f"<think>{THOUGHT}</think>\n\nDone.", "Done."),
        (f"{THOUGHT}</think>Done.", "Done."),
        (f"<think>{THOUGHT}", ""),
        (f"[THINK]{THOUGHT}[/THINK]Done.", "Done."),
        ("Ana says that `</think>` leaks.", None),
        ("Ana saw <think> and </think> in a post.", None),
    ],
)
def test_reasoning_is_not_part_of_an_answer(written, answer):
    assert final_text(AIMessage(written)) == (written if answer is None else answer)


def test_a_call_in_words_is_told_from_words_about_one():
    calls = [
        'Sure.\n<tool_call>\n{"name": "x"}',
        "[TOOL_CALLS]x{}",
        '{"name": "x", "arguments": {}}',
        "<function=x>",
    ]
    assert all(map(is_written_call, calls))
    assert not any(map(is_written_call, ['Raj saw `<tool_call>{"a": 1}` in a log.', '{"name": "Ana"}']))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text("ab \n`"), st.text("cd \n`").map(str.strip), st.integers(0, 60))
def test_no_beginning_of_an_answer_shows_the_reasoning_before_it(thought, answer, shown):
    written = f"<think>{thought}</think>{answer}"
    assert answer.startswith(final_text(AIMessage(written[: len("<think>") + shown])))
