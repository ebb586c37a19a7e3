"""The searchable menus as Slack's options, whose values are short."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from automations.drafts import forms
from automations.drafts.form import options
from bot.slack.markdown import Block, width
from bot.slack.views.elements import OPTION_SIZE, option
from bot.slack.views.interactions import Interaction


async def offered(interaction: Interaction, source: str, query: str) -> list[Block]:
    choices = await options.choices(interaction.service, interaction.user, source, query)
    values = await asyncio.gather(*(_value(interaction, meant) for _, meant in choices))
    return list(
        {value: option(label, value) for (label, _), value in zip(choices, values, strict=True)}.values()
    )


async def meaning(interaction: Interaction, value: str, picked: Sequence[Any] = ()) -> Any:
    """What an option stands for: itself ("="), something kept for it ("~"), or one of `picked` ("#")."""
    mark, rest = value[0], value[1:]
    if mark == "#":
        return picked[int(rest)]
    return rest if mark == "=" else json.loads(await forms.kept(interaction.service, interaction.user, rest))


async def _value(interaction: Interaction, meant: Any) -> str:
    if isinstance(meant, str) and width(meant) < OPTION_SIZE:
        return f"={meant}"
    return f"~{await forms.keep(interaction.service, interaction.user, json.dumps(meant))}"
