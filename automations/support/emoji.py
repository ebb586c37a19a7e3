"""Emoji that are written by name, as in ":coffee:"."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

_NAME = r"(?:[a-z][a-z0-9_+-]{0,99}|[+-]1|100|1234|8ball)"
# Not inside a time, a path or an identifier, such as 10:30:45 or arn:aws:iam. Slack draws ":a::b:" as two.
SHORTCODE = re.compile(rf"(?<![\w/]):({_NAME}):(?![\w/])(?!:(?!{_NAME}:))")


def draw_emoji(parser: MarkdownIt) -> None:
    """A plugin for where Slack does not draw them. A name that is not standard stays as it is."""
    from rich.emoji import Emoji

    def drawn(state: StateCore) -> None:
        for token in (child for block in state.tokens for child in block.children or ()):
            if token.type == "text":
                token.content = SHORTCODE.sub(lambda code: Emoji.replace(code[0]), token.content)

    parser.core.ruler.push("emoji", drawn)
