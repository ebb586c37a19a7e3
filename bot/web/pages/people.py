"""The forms for answering a question, being away and swapping turns."""

from starlette.responses import Response

from automations.asking import answering, cards, rotations
from automations.model.asking.questions import MAX_ANSWER
from automations.runs import browsing
from bot.web.rendering import url
from bot.web.visits import Visit, get, post

TEMPLATE = "people.html"


async def ask_answer(visit: Visit) -> Response:
    question = await answering.question_for(visit.service, visit.actor, visit["poll"])
    hint = f"{cards.WHO_SEES}: {question.readers_words}"
    return visit.page(
        TEMPLATE, form="answer", title=question.title, question=question, hint=hint, most=MAX_ANSWER
    )


async def answer(visit: Visit) -> Response:
    return visit.done(
        await answering.answer(visit.service, visit.actor, visit["poll"], visit["answer"]), to="/"
    )


async def ask_away(visit: Visit) -> Response:
    return visit.page(TEMPLATE, form="away", title="Away")


async def away(visit: Visit) -> Response:
    return visit.done(await answering.go_away(visit.service, visit.actor, visit["until"]), to="/")


async def ask_swap(visit: Visit) -> Response:
    automation = await browsing.automation(visit.service, visit.actor, visit["id"])
    return visit.page(TEMPLATE, form="swap", title=automation.name, people=automation.spec.rotation)


async def swap(visit: Visit) -> Response:
    people = rotations.named([visit["one"], visit["other"]])
    card = await rotations.act(visit.service, visit.actor, visit["id"], "swap", people)
    return visit.done(card.status, to=url("/automations/{}", visit["id"]))


ROUTES = [
    get("/answer/{poll}", ask_answer),
    post("/answer/{poll}", answer),
    get("/away", ask_away),
    post("/away", away),
    get("/automations/{id}/swap", ask_swap),
    post("/automations/{id}/swap", swap),
]
