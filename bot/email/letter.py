"""A card as an email, in text and HTML. Nothing in a card becomes a header, a tag or a remote image."""

import re
from collections.abc import Sequence
from email.message import EmailMessage
from html import escape

from markdown_it import MarkdownIt

from automations.model.execution.evidence import footnoted
from automations.model.execution.results import File
from automations.model.messaging.card import Card
from automations.support.emoji import draw_emoji

MAX_SUBJECT = 300  # a name, a date and an outcome
_MEDIA_TYPE = re.compile(r"(application|audio|image|text|video)/([\w.+-]+)", re.ASCII)
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:44em;margin:1.5em auto;padding:0 1em}"
    "table{border-collapse:collapse}td,th{border:1px solid #ccc;padding:.3em .6em;text-align:left}"
    "pre{white-space:pre-wrap}small{color:#666}"
)


def letter(card: Card, attached: Sequence[tuple[File, bytes]]) -> EmailMessage:
    """Subject and content. Buttons are left out, since an email cannot say who pressed one."""
    message = EmailMessage()
    message["Subject"] = _header_text(": ".join(filter(None, [card.title, card.status])))[:MAX_SUBJECT]
    # Quoted-printable keeps every line short and in ASCII, which any server takes.
    message.set_content(_text(card), cte="quoted-printable")
    message.add_alternative(_html(card), subtype="html", cte="quoted-printable")
    for file, data in attached:
        known = _MEDIA_TYPE.fullmatch(file.media_type.partition(";")[0])
        kind, subtype = known.groups() if known else ("application", "octet-stream")
        message.add_attachment(data, maintype=kind, subtype=subtype, filename=_header_text(file.name))
    return message


def _header_text(text: str) -> str:
    # The email package decodes "=?…?=" in what it is given, which could bring a line break back.
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).replace("=?", "= ?")


def _text(card: Card) -> str:
    rows = [f"{row.label}: {row.text}" for row in card.rows]
    return "\n\n".join(
        filter(None, [card.title, card.status, *rows, footnoted(card.markdown), "\n".join(card.footer)])
    )


def _html(card: Card) -> str:
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
    markdown.use(draw_emoji).enable(["table", "strikethrough"]).disable(
        "image"
    )  # an image becomes a link to it
    parts = [
        f"<h2>{_lines(card.title)}</h2>" if card.title else "",
        f"<p><b>{_lines(card.status)}</b></p>" if card.status else "",
        *(f"<p><b>{_lines(row.label)}:</b> {_lines(row.text)}</p>" for row in card.rows),
        markdown.render(card.markdown),
        f"<hr><p><small>{'<br>'.join(map(_lines, card.footer))}</small></p>" if card.footer else "",
    ]
    body = "\n".join(filter(None, parts))
    return f"<!doctype html>\n<html><head><style>{_STYLE}</style></head><body>\n{body}\n</body></html>"


def _lines(text: str) -> str:
    return escape(text).replace("\n", "<br>")
