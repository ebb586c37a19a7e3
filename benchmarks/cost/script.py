"""The scripted model of both sides: it asks for what it lacks in one call, and answers in the next."""

import json
import re

from tests.standins.model import Reply, call

ITEMS = 8  # in an answer
OPENED = 6  # by each digest
ITEM = "Someone asked about a problem, got an answer, and has not said whether it worked."
REVENUE = "SELECT BillingCountry, sum(Total) FROM Invoice GROUP BY 1 ORDER BY 2 DESC"


def for_daybook(request):
    if "query" in request.tools:
        return _check(request)
    markers = re.findall(r"\[s\d+\]", request.last.rpartition("</material>")[0])
    text = "\n".join(f"- {ITEM} {marker}" for marker in markers[:: len(markers) // ITEMS + 1])
    if "An item is:" in request.last:
        text += _items(request, markers)
    return call("conclude", finding=text, met=True) if "conclude" in request.tools else text


def for_baseline(rounds):
    """`rounds` lists the tool calls of each model call before the answer."""

    def respond(request):
        done = sum(bool(message.get("tool_calls")) for message in request.messages)
        return Reply(calls=rounds[done]) if done < len(rounds) else ITEM

    return respond


def _items(request, markers):
    """Each day opens a few, and settles half of those that were open."""
    known = re.findall(r"^Item (\d+)", request.last, re.MULTILINE)
    lines = [f"open | {marker} | | {ITEM} {len(known)}-{n}" for n, marker in enumerate(markers[-OPENED:])]
    lines += [f"settled | {key} | {markers[0]} | answered" for key in known[::2]]
    return "\n".join(["", "<items>", *lines, "</items>"])


def _check(request):
    if "E1 gave" not in request.text:
        return call("query", reason="Revenue by country", sql=REVENUE)
    verdict = "needs_attention" if "tripped" in request.last else "healthy"
    return json.dumps({"verdict": verdict, "summary": ITEM, "evidence": ["E1"]})
