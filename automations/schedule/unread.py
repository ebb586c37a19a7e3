"""Finds words in free text that plainly say when, to catch a schedule that was only partly copied."""

import re

from automations.schedule.zones import find_zone

_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekday|weekend|weeknight|workday)"
_SHORT_DAY = r"(?:mon|tues?|weds?|thur?s?|fri|sat|sun)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NUMBER = r"(?:\d{1,4}|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty)"
_UNIT = r"(?:min(?:ute)?|hour|hr|(?:working |business )?day|week|fortnight|month|quarter|year)s?"
_PART = r"(?:morning|afternoon|evening|night)s?"
_DATE = (
    rf"(?:(?:next |this )?{_DAY}|(?:the )?(?:\d\d?(?:st|nd|rd|th)? (?:of )?)?{_MONTH}(?: \d\d?(?:st|nd|rd|th)?)?"
    rf"|\d{{4}}-\d\d-\d\d|tomorrow|next {_UNIT}|the \d\d?(?:st|nd|rd|th)|(?:the )?end of (?:the )?\w+)"
)
# What follows a number or "daily" when it says when: the end of a clause, not the noun that it describes.
_ENDS = r"(?=\s*$|[,;!?)]|\.(?!\d)| (?:and|at|on|in|to|from|every|each|until|except|please|for|with|so|about|if)\b)"
_PHRASES = (
    rf"(?:at )?(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m|{_NUMBER} (?:[ap]m|o['’]?clock))",
    r"(?:at )?(?<![:\d])(?:[01]?\d|2[0-3]):[0-5]\d(?!:)",
    rf"at (?:[01]?\d|2[0-3]|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve){_ENDS}",
    r"(?:at |by |around )?(?:noon|midday|midnight)|at (?:lunchtime|night|eod)|on the hour",
    rf"(?:half|quarter) (?:past|to) {_NUMBER}|in the {_PART}{_ENDS}",
    rf"(?:every|each) (?:other |second |half |{_NUMBER} )?(?:{_UNIT}|{_PART}|{_DAY}s?|{_SHORT_DAY}|{_MONTH})",
    rf"(?:on|and) (?:{_DAY}s?|(?:working|business) days)|{_DAY}s|{_DAY} {_PART}",
    rf"(?:{_DAY}|{_SHORT_DAY})(?: ?[-–/] ?| to | through )(?:{_DAY}|{_SHORT_DAY})",
    rf"(?:hourly|daily|nightly|(?:bi-?)?weekly|fortnightly|monthly|quarterly|yearly|annually){_ENDS}",
    r"^\W*(?:hourly|daily|nightly|weekly|monthly)",
    rf"(?:once|twice|{_NUMBER} times) (?:a|an|per) {_UNIT}|{_NUMBER} times{_ENDS}",
    rf"(?:except|excluding|skip(?:ping)?|but not|not on)(?: on| for| in)? (?:(?:\w+ ){{0,2}}holidays?|{_DAY}s|{_DATE})",
    rf"(?:until|till|through|starting|beginning|ending)(?: on| from| in)? {_DATE}",
    rf"on the (?:\d\d?(?:st|nd|rd|th){_ENDS}|"
    rf"(?:first|last|\d\d?(?:st|nd|rd|th))(?: \w+){{0,2}} of (?:the|each|every) {_UNIT})",
    rf"in (?:{_NUMBER}|an?|half an) {_UNIT}{_ENDS}|for (?:the next )?{_NUMBER} {_UNIT}|tomorrow|tonight|next {_DAY}",
    r"(?:utc|gmt)(?: ?[+-]\d\d?(?::\d\d)?)?|(?-i:[ECMP][SD]T|[EP]T|CES?T|BST|IST|JST|AE[SD]T|SGT)",
)


def unread_words(text: str) -> list[str]:
    """The phrases of `text` that say when something happens, in order.

    "A weekly digest" and "Monday's notes" name things and not times, so they are left alone.
    """
    text = " ".join(text.split())
    pattern = re.compile(rf"(?<![\w#@/-])(?:{'|'.join(_PHRASES)})(?![\w'’-])", re.IGNORECASE)
    spans = [match.span() for match in pattern.finditer(text)]
    for match in re.finditer(r"(?i)\b(?:(\w{1,20}) )?(\w{1,20}) time\b|\b[a-z]{1,10}/[a-z_]{1,20}", text):
        starts = (match.start(), match.start(2)) if match[2] else (match.start(),)
        spans += [(start, match.end()) for start in starts if find_zone(text[start : match.end()], "UTC")][:1]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return [text[start:end].strip() for start, end in merged]
