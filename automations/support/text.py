"""Shortening text."""


def shortened(text: str, size: int) -> str:
    return clipped(" ".join(text.split()), size)


def clipped(text: str, size: int) -> str:
    """At most `size` characters, the last of them an ellipsis if any were left out.

    An emoji counts as two, as it may in Slack, and is never cut in half.
    """
    units = text[: size + 1].encode("utf-16-le", "surrogatepass")
    return text if len(units) <= 2 * size else f"{units[: 2 * size - 2].decode('utf-16-le', 'ignore')}…"
