"""Mends the local model's habits: repeating itself, one endless bullet, and citing nothing or the wrong message."""

import re

from automations.sources.ledger import MARKER, Ledger, numbers_in, words_in

MIN_SHARED = 3  # words; fewer can be chance
MIN_RUN_ON = 4  # cited sentences in a list's only item
_AFTER_CLAIM = re.compile(r"(?<=\d\]\.) +(?=\S)")


def mended(text: str, ledger: Ledger) -> str:
    claims = _AFTER_CLAIM.split(text.strip())
    if text.startswith("- ") and "\n" not in text.strip() and len(claims) >= MIN_RUN_ON:
        text = "\n- ".join(claims)
    text = _without_repeats(text)
    return _repointed(text, ledger) if MARKER.search(text) else _with_markers(text, ledger)


def _without_repeats(text: str) -> str:
    seen, kept = set(), []
    for line in text.split("\n"):
        said = MARKER.sub("", line).strip(" -*.").lstrip("0123456789.) ").casefold()
        if said not in seen or len(words_in(said)) < MIN_SHARED:
            kept.append(line)
        seen.add(said)
    return "\n".join(kept)


def _with_markers(text: str, ledger: Ledger) -> str:
    """The text with a marker on each line for the source that has most of its words, if one does."""
    if "```" in text or not ledger.sources:
        return text
    sources = [words_in(f"{source.author} {source.excerpt}") for source in ledger.sources]

    def marked(line: str) -> str:
        claim = words_in(line)
        shared = [len(claim & words) for words in sources]
        enough = max(shared) >= max(MIN_SHARED, len(claim) / 2) and not line.startswith(("#", "|"))
        return f"{line.rstrip()} [s{shared.index(max(shared)) + 1}]" if enough else line

    return "\n".join(map(marked, text.split("\n")))


def _repointed(text: str, ledger: Ledger) -> str:
    """A marker moves only to a message that has over twice as many of its sentence's words as its own."""
    said = {
        number: words_in(f"{source.label.rpartition(' in #')[0]} {source.excerpt}")
        for number, source in enumerate(ledger.sources, 1)
        if source.kind == "message"
    }
    start = 0

    def moved(marker: re.Match[str]) -> str:
        nonlocal start
        claim = words_in(re.split(r"[.!?] |\n", text[start : marker.start()].rstrip(" .!?"))[-1])
        start = marker.end()
        number, *others = numbers_in(marker[0])
        if others or number not in said or MARKER.match(text, start):  # several each support only a part
            return marker[0]
        shared = {candidate: len(claim & words) for candidate, words in said.items()}
        best = max(shared, key=shared.__getitem__)
        return f"[s{best}]" if shared[best] >= max(MIN_SHARED, 2 * shared[number] + 1) else marker[0]

    return MARKER.sub(moved, text)
