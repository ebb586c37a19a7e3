"""Which of the things assumed in reading a request could surprise whoever made it."""

import re

# Each says what nearly everyone means, or repeats a row of the card. Anything else is flagged.
_EXPECTED = re.compile(
    "|".join(
        [
            r"“[\d:]+” is taken as (0[89]|1[0-7]):\d\d\.",  # a bare hour that falls in the working day
            r"It starts with the coming one, .*",
            r"It runs up to and including .*",
            r"Quarters begin in January.*",
            r"The week is taken to run from Monday to Friday\.",
            r"The gaps are counted from midnight each day\.",
            r"The schedule is interpreted as a change from .*",
            r"The result comes back here, .*",
            r"Each result is also saved in .*",
        ]
    )
)


def could_surprise(sentence: str) -> bool:
    return not _EXPECTED.fullmatch(sentence)
