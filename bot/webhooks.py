"""The webhooks' door. It is served on PORT, beside the web pages."""

import asyncio
import logging

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from automations.model.workspace import webhooks as rules
from automations.runs import webhooks
from automations.store.context import Service
from automations.support.errors import Failure, Forbidden, Invalid
from bot import http_server

log = logging.getLogger(__name__)

REQUEST_SECONDS = 10  # for the body and for Redis; senders commonly give up after 15
RETRY_SECONDS = 60
ANSWERS: dict[webhooks.Outcome, tuple[int, str]] = {
    "accepted": (202, "It is stored, and will be given to a run."),
    "duplicate": (200, "This call was accepted before."),
    "ping": (200, "The address and the secret are right."),
    "inactive": (409, "The automation is paused, archived or completed, so this call was not kept."),
    "ignored": (409, "The automation no longer has a webhook trigger."),
    "full": (429, "Too many calls are waiting for a run. Send this one again later."),
}


def route(service: Service) -> Route:
    async def receive(request: Request) -> Response:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                call = await _call_in(request)
                fate = await webhooks.receive(service, request.path_params["automation"], call)
        except HTTPException as error:
            return _answer(error.status_code, "refused", error.detail)
        except Forbidden as error:
            return _answer(401, "refused", str(error))
        except (Invalid, ClientDisconnect) as error:
            return _answer(400, "refused", str(error))
        except (Failure, TimeoutError) as error:  # the cause is the operator's business, not the sender's
            log.warning("Could not take a webhook call. %s", str(error) or "It took too long.")
            return _answer(503, "unavailable", "Send it again, with the same webhook-id.")
        return _answer(ANSWERS[fate][0], fate, ANSWERS[fate][1])

    return Route(rules.PATH + "{automation}", receive, methods=["POST"])


async def _call_in(request: Request) -> rules.Call | rules.GitHubCall:
    from_github = rules.GITHUB_HEADERS[-1] in request.headers and rules.HEADERS[-1] not in request.headers
    limit = rules.MAX_GITHUB_BODY if from_github else rules.MAX_BODY
    body = await http_server.limited(request, limit, 2 * REQUEST_SECONDS).body()
    if from_github:
        id, event, signature = (request.headers.get(name, "") for name in rules.GITHUB_HEADERS)
        return rules.GitHubCall(id, event, signature, body)
    id, timestamp, signatures = (request.headers.get(name, "") for name in rules.HEADERS)
    return rules.Call(id, timestamp, signatures, body)


def _answer(code: int, status: str, message: str) -> Response:
    headers = {"Retry-After": str(RETRY_SECONDS)} if code in (429, 503) else None
    return JSONResponse({"status": status, "message": message}, code, headers)
