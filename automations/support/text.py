"""Shortening text."""


def shortened(text: str, size: int) -> str:
    return clipped(" ".join(text.split()), size)


def clipped(text: str, size: int) -> str:
    """At most `size` characters, the last of them an ellipsis if any were left out."""
    return text if len(text) <= size else f"{text[: size - 1]}…"
