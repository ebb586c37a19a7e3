"""The forms for answering a question, being away and swapping turns."""

from starlette.responses import Response

from automations.asking import answering, cards, rotations
from automations.model.asking.questions import MAX_ANSWER
from automations.runs import browsing
from bot.web.page_requests import PageRequest, get, post
from bot.web.rendering import url

TEMPLATE = "people.html"


async def ask_answer(request: PageRequest) -> Response:
    question = await answering.question_for(request.service, request.actor, request["poll"])
    hint = f"{cards.WHO_SEES}: {question.readers_words}"
    return request.page(
        TEMPLATE, form="answer", title=question.title, question=question, hint=hint, most=MAX_ANSWER
    )


async def answer(request: PageRequest) -> Response:
    return request.done(
        await answering.answer(request.service, request.actor, request["poll"], request["answer"]), to="/"
    )


async def ask_away(request: PageRequest) -> Response:
    return request.page(TEMPLATE, form="away", title="Away")


async def away(request: PageRequest) -> Response:
    return request.done(await answering.go_away(request.service, request.actor, request["until"]), to="/")


async def ask_swap(request: PageRequest) -> Response:
    automation = await browsing.automation(request.service, request.actor, request["id"])
    return request.page(TEMPLATE, form="swap", title=automation.name, people=automation.spec.rotation)


async def swap(request: PageRequest) -> Response:
    people = rotations.named([request["one"], request["other"]])
    card = await rotations.act(request.service, request.actor, request["id"], "swap", people)
    return request.done(card.status, to=url("/automations/{}", request["id"]))


ROUTES = [
    get("/answer/{poll}", ask_answer),
    post("/answer/{poll}", answer),
    get("/away", ask_away),
    post("/away", away),
    get("/automations/{id}/swap", ask_swap),
    post("/automations/{id}/swap", swap),
]
