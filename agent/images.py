"""Reading an image with the vision model, and making one with the image model."""

import asyncio
import base64
from io import BytesIO

import openai
from langchain_core.messages import HumanMessage, SystemMessage

from agent.meter import Meter
from agent.models import OPENAI, TIMEOUT_SECONDS, Models, translated
from automations.connections import pages
from automations.model.workspace.credits import Model
from automations.model.workspace.web import Web
from automations.support.errors import Failure
from prompts import prompt

MAX_SIDE = 2_048  # pixels; providers scale anything larger down to this themselves
MAX_PIXELS = 64_000_000  # a phone's largest photos; decoding takes four bytes for each
MAX_MADE_BYTES = 20 * 2**20


async def describe(models: Models, model: Model, meter: Meter, data: bytes, task: str) -> str:
    encoded = base64.b64encode(await asyncio.to_thread(_as_jpeg, data)).decode()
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
            base_url=model.endpoint or OPENAI,
            api_key=model.key.get_secret_value() if model.key else "none",
            timeout=TIMEOUT_SECONDS,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(verify=await asyncio.to_thread(pages.tls)),
        ) as client:
            answer = await client.images.generate(model=model.model or model.name, prompt=description, n=1)
    except openai.OpenAIError as error:
        raise translated(error, model) from error
    if answer.usage:
        meter.tokens(answer.usage.input_tokens, answer.usage.output_tokens)
    made = answer.data[0] if answer.data else None
    try:
        # Some models answer with the image itself, and others with an address that lasts an hour.
        if made and made.url and not made.b64_json:
            data = (
                await pages.fetch(made.url, allowed_hosts=web.allowed_hosts, max_bytes=MAX_MADE_BYTES)
            ).data
        else:
            data = base64.b64decode((made and made.b64_json) or "")
        return data, await asyncio.to_thread(_format, data)
    except (OSError, ValueError):
        raise Failure(f'The model "{model.name}" answered without an image.') from None


def _format(data: bytes) -> str:
    from PIL import Image

    return str(Image.open(BytesIO(data), formats=["PNG", "JPEG", "WEBP", "GIF"]).format).lower()


def _as_jpeg(data: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        opened = Image.open(BytesIO(data))
        if opened.width * opened.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        opened.thumbnail((MAX_SIDE, MAX_SIDE))
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise Failure(f"It has more than {MAX_PIXELS:,} pixels.", permanent=True, own=True) from None
    except (OSError, ValueError, SyntaxError):
        raise Failure("It is damaged, or is not an image.", permanent=True, own=True) from None
    # Dark text on a transparent ground would vanish into black.
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    flat.save(saved := BytesIO(), "JPEG", quality=90)
    return saved.getvalue()
