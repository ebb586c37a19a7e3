"""Text from a pipe or a file, which may never end."""

import sys
from typing import TextIO

import click

from automations.support.errors import Invalid

MAX_SECRET = 16_000  # characters; servers take no longer header, and a database's URL is far shorter


def within(stream: TextIO, limit: int, what: str) -> str:
    text = stream.read(limit + 1)
    if len(text) > limit:
        raise Invalid(f"{what} is longer than the limit of {limit:,} characters.")
    return text


def secret(label: str) -> str:
    """Asked for without echo, or read from a pipe."""
    if sys.stdin.isatty():
        return str(click.prompt(label, hide_input=True, err=True))
    return within(sys.stdin, MAX_SECRET, "What was piped in")
