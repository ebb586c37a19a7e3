"""Reading an image with the vision model, and making one with the image model."""

import asyncio
import base64

import openai
from langchain_core.messages import HumanMessage, SystemMessage

from agent.connection import TIMEOUT_SECONDS
from agent.meter import Meter
from agent.models import Models
from agent.provider_errors import translated
from automations.connections import pages
from automations.model.workspace.credits import Model
from automations.model.workspace.web import Web
from automations.people.prices import Tokens
from automations.support import children
from automations.support.errors import Failure, Invalid
from prompts import prompt

MAX_MADE_BYTES = 20 * 2**20
_PICTURES = "automations.notebooks.reading.pictures"


async def describe(models: Models, model: Model, meter: Meter, data: bytes, task: str) -> str:
    try:
        encoded = base64.b64encode(await children.parse(f"{_PICTURES}:as_jpeg", data)).decode()
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None
    request = HumanMessage(
        [
            {"type": "text", "text": f"The task that your description is for:\n{task}"},
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}},
        ]
    )
    answer = await models.ask(model, [SystemMessage(prompt("vision")), request], meter)
    if not (text := answer.text.strip()):
        raise Failure(f'The model "{model.name}" gave an empty answer.')
    return text


async def generate(model: Model, meter: Meter, web: Web, description: str) -> tuple[bytes, str]:
    """An image, and its format ("png")."""
    meter.model_call()
    try:
        async with openai.AsyncOpenAI(
            base_url=model.base_url,
            api_key=model.key.get_secret_value() if model.key else "none",
            timeout=TIMEOUT_SECONDS,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(verify=await asyncio.to_thread(pages.tls)),
        ) as client:
            answer = await client.images.generate(model=model.model or model.name, prompt=description, n=1)
    except openai.OpenAIError as error:
        raise translated(error, model) from error
    tokens = Tokens(answer.usage.input_tokens, answer.usage.output_tokens) if answer.usage else None
    await meter.answered(model, model.names[0], tokens)
    made = answer.data[0] if answer.data else None
    try:
        # Some models answer with the image itself, and others with an address that lasts an hour.
        if made and made.url and not made.b64_json:
            data = (
                await pages.fetch(made.url, allowed_hosts=web.allowed_hosts, max_bytes=MAX_MADE_BYTES)
            ).data
        else:
            data = base64.b64decode((made and made.b64_json) or "")
        return data, await children.parse(f"{_PICTURES}:format_of", data)
    except (Invalid, ValueError):
        raise Failure(f'The model "{model.name}" answered without an image.') from None
