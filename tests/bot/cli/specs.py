"""Specs for the commands' tests."""

import json


def spec(name="Digest", **fields):
    return {"name": name, "tasks": [{"instruction": "Say hello."}], **fields}


def imported(daybook, *specs):
    return daybook.cli("import", "-", "--json", input=json.dumps(specs))


def refusal(daybook, *arguments, input=None):
    result = daybook.invoke(*arguments, input=input)
    assert result.exit_code != 0, result.output
    assert result.stdout == ""
    return result.stderr
