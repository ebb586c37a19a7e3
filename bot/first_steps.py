"""What the chat suggests in an empty workspace, in the terminal and in the browser."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples" / "team"  # beside the source; a wheel has none
NOTEBOOK = "team"
REQUEST = f"every weekday at 9, summarise the {NOTEBOOK} notebook"
IDEAS = (
    "Every weekday at 9, post a digest of #support in #team",
    "On Fridays at 4pm, tell me what changed in our docs",
    "On the 1st of each month, remind #finance to close the books",
)
IDEAS_WITHOUT_SLACK = (
    "On Fridays at 4pm, tell me what changed in our docs",
    "On the 1st of each month, remind me to close the books",
    "Which automations do I have?",
)


def examples() -> list[Path]:
    return sorted(EXAMPLES.glob("*.*"))
