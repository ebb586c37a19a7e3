"""What a call to a model costs in US dollars: by the catalogue's own price, or by the list in genai-prices."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from automations.model.workspace.credits import Model


class Tokens(NamedTuple):
    read: int
    written: int
    cached: int = 0  # of those read


def cost(model: Model, name: str, tokens: Tokens, at: datetime) -> Decimal | None:
    """None if the price is unknown. `name` is the provider's, which may be one of the model's fallbacks.

    A listed price holds only at its own provider's address: the same name on another server may cost anything.
    """
    if model.local:
        return Decimal(0)
    if model.dollars_per_million:
        reading, writing = model.dollars_per_million
        return (tokens.read * reading + tokens.written * writing) / 1_000_000
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=tokens.read,
        output_tokens=tokens.written,
        cache_read_tokens=min(tokens.cached, tokens.read),
    )
    try:
        return genai_prices.calc_price(
            usage, name, provider_api_url=model.base_url, genai_request_timestamp=at
        ).total_price
    except LookupError:
        return None


def is_known(model: Model, at: datetime) -> bool:
    return cost(model, model.names[0], Tokens(1, 1), at) is not None
