"""The model's report, and the checks that it has to pass before anyone sees it."""

import re
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from agent.check.case import Case
from automations.model.checks import rules
from automations.model.checks.report import MAX_FINDINGS
from automations.model.definition.parsing import explained
from automations.model.items.item import Item
from automations.support.errors import Invalid

MAX_SUMMARY = 600
MAX_TITLE = 200
MAX_DETAIL = 2_000
MAX_REPORT = 32_000
_CITATIONS = re.compile(r"[\[(](E\d+(?:[,;] ?E\d+)*)[\])]")


class Found(BaseModel):
    title: str = Field(min_length=1, max_length=MAX_TITLE)
    detail: str = Field("", max_length=MAX_DETAIL)
    evidence: list[str] = Field(min_length=1)
    same_as: str | None = None


class Answer(BaseModel):
    verdict: Literal["healthy", "needs_attention"]
    summary: str = Field(min_length=1, max_length=MAX_SUMMARY)
    evidence: list[str] = Field(min_length=1)
    findings: list[Found] = Field([], max_length=MAX_FINDINGS)
    report: str = Field("", max_length=MAX_REPORT)


def checked(text: str, case: Case) -> Answer:
    """Raises `Invalid` with what the model has to mend."""
    # Models often put a sentence or a code fence around it.
    try:
        answer = Answer.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        raise Invalid(f"It is not the JSON object that was asked for ({explained(error)}).") from None
    prose = [answer.summary, answer.report, *(f"{one.title} {one.detail}" for one in answer.findings)]
    inline = {id for group in _CITATIONS.findall(" ".join(prose)) for id in re.findall(r"E\d+", group)}
    cited = {*answer.evidence, *(id for one in answer.findings for id in one.evidence)}
    # Prose may speak of a query that failed; only one that worked is evidence.
    if unfounded := (cited - case.grounds) | (inline - {step.id for step in case.trail}):
        allowed = ", ".join(step.id for step in case.trail if step.id in case.grounds) or "none yet"
        raise Invalid(
            f"It cites {', '.join(sorted(unfounded))[:MAX_TITLE]}, which is not a query of the data that ran "
            f"and worked. Those are: {allowed}."
        )
    if answer.verdict == "needs_attention" and not (answer.findings or any(v.tripped for v in case.values)):
        raise Invalid("Needs attention takes at least one finding.")
    return answer


def findings(answer: Answer, case: Case) -> list[Item]:
    """The report's findings.

    Each continues the open finding that the model names, or else one with its title.
    """
    known = {one.key for one in case.state.open}
    pinned = {key(value) for value in case.values for key in (rules.rule_key, rules.finding_key)}
    pinned |= {one.key for one in case.state.open if one.rule}
    found: dict[str, Item] = {}
    for one in answer.findings:
        words = re.findall(r"[^\W\d]+", one.title.casefold())
        keys = [one.same_as] if one.same_as and one.same_as in known else []
        keys += [rules.key_of(*words), rules.key_of(one.title, one.detail)]
        if one.same_as not in pinned and (key := next((key for key in keys if key not in found), None)):
            evidence = tuple(dict.fromkeys(one.evidence))
            found[key] = Item(key=key, title=one.title, detail=one.detail, evidence=evidence)
    return list(found.values())
