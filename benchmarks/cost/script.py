"""The scripted model of both sides: it asks for what it lacks in one call, and answers in the next."""

import json
import re

from tests.standins.model import Reply, call

ITEMS = 8  # in an answer
ITEM = "Someone asked about a problem, got an answer, and has not said whether it worked."
REVENUE = "SELECT BillingCountry, sum(Total) FROM Invoice GROUP BY 1 ORDER BY 2 DESC"


def for_daybook(request):
    if "query" in request.tools:
        return _check(request)
    markers = re.findall(r"\[s\d+\]", request.last.rpartition("</material>")[0])
    text = "\n".join(f"- {ITEM} {marker}" for marker in markers[:: len(markers) // ITEMS + 1])
    return call("conclude", finding=text, met=True) if "conclude" in request.tools else text


def for_baseline(rounds):
    """`rounds` lists the tool calls of each model call before the answer."""

    def respond(request):
        done = sum(bool(message.get("tool_calls")) for message in request.messages)
        return Reply(calls=rounds[done]) if done < len(rounds) else ITEM

    return respond


def _check(request):
    if "E1 gave" not in request.text:
        return call("query", reason="Revenue by country", sql=REVENUE)
    verdict = "needs_attention" if "tripped" in request.last else "healthy"
    return json.dumps({"verdict": verdict, "summary": ITEM, "evidence": ["E1"]})
