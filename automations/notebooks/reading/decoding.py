"""Bytes as text, for documents, tables and pages alike."""

import math
from typing import NamedTuple

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

from automations.support.errors import Invalid

# Those that office programs save in. Among all that the library knows, a few accents fit too many.
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
ENCODINGS = [*_UNICODE, "cp1252", "cp1251", "cp932", "gb18030", "cp949"]


class Decoded(NamedTuple):
    text: str
    remark: str  # names the encoding, if it was a guess


def decoded(data: bytes, declared: str | None = None) -> Decoded:
    """Valid UTF-8 is never left to a guess, and nor is an encoding that a server or a page has `declared`."""
    certain = ["utf_8", *([iana_name(declared, strict=False)] if declared else [])]
    # A table is not prose, so no reading is dropped for looking odd.
    readings = from_bytes(
        data, cp_isolation=[*certain, *ENCODINGS], threshold=math.inf, preemptive_behaviour=False
    )
    best = min(
        readings, key=lambda one: [name not in one.could_be_from_charset for name in certain], default=None
    )
    if best is None:
        raise Invalid("It is not text in an encoding that Daybook knows. Save it as UTF-8.")
    sure = any(name.startswith("utf") or name in certain for name in best.could_be_from_charset)
    remark = "" if sure else f"It was read as {best.encoding}. If letters look wrong, save it as UTF-8."
    return Decoded(str(best).removeprefix("\ufeff"), remark)
