"""Has the local model read chat's fixed prompt before anybody asks, and keeps that work for its next start."""

import logging
from collections.abc import Sequence
from typing import Any

import httpx2

from automations.support.values import new_id
from jobs.embedded.model_server import LocalModel

log = logging.getLogger(__name__)

SAVED = "chat.state"
TRIES = 3
REREAD = 16  # tokens at a prompt's end that may be read again even when it is known


async def warm(model: LocalModel, messages: Sequence[dict[str, Any]]) -> None:
    """A request that comes meanwhile waits, and then has that much less to read. A failure costs only time."""
    scratch = model.saved / f"{new_id()}.part"
    async with httpx2.AsyncClient(
        base_url=model.base_url.removesuffix("/v1"),
        headers={"Authorization": f"Bearer {model.api_key}"},
        timeout=None,
        trust_env=False,
    ) as server:
        try:
            if (model.saved / SAVED).exists():  # if it is refused, the prompt is read afresh
                await server.post("/slots/0?action=restore", json={"filename": SAVED})
            length, cached = await _read(server, messages)
            for _ in range(TRIES if length - cached > REREAD else 0):
                answer = await server.post("/slots/0?action=save", json={"filename": scratch.name})
                if answer.raise_for_status().json()["n_saved"] == length:
                    scratch.replace(model.saved / SAVED)
                    break
                await _read(server, messages)  # somebody's request came between, and that is not to be kept
        except (httpx2.HTTPError, OSError) as error:
            log.info("The local model's prompt was not read ahead: %s", error)
        finally:
            scratch.unlink(missing_ok=True)


async def _read(server: httpx2.AsyncClient, messages: Sequence[dict[str, Any]]) -> tuple[int, int]:
    """The prompt's tokens, and how many of them the server knew."""
    answer = await server.post("/v1/chat/completions", json={"messages": messages, "max_tokens": 1})
    usage = answer.raise_for_status().json()["usage"]
    return usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"]
