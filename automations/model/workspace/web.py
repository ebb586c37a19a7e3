"""How the workspace reaches the web."""

import re
from typing import Literal

from pydantic import SecretStr

from automations.support.values import Frozen

NO_SEARCH = "Web search is not set up: an operator can set TAVILY_API_KEY or EXA_API_KEY."
ADDRESS = re.compile(r"https?://(?:[^\s<>\"“”`|()\[\]]|\([^\s<>()]*\))+", re.IGNORECASE)
_SITE = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}(?:/\S*)?", re.IGNORECASE)
_PUNCTUATION = ".,;:!?'’*。，"


class Provider(Frozen):
    """A service that has a key. One without is never called: Tavily's client would go on without it."""

    name: Literal["Tavily", "Exa", "Browserbase"]
    key: SecretStr
    base_url: str


class Web(Frozen):
    providers: tuple[Provider, ...] = ()  # in the order in which they are tried
    allowed_hosts: tuple[str, ...] = ()  # "host" or "host:port", to be read although they are private

    @property
    def searchers(self) -> list[Provider]:
        return [provider for provider in self.providers if provider.name != "Browserbase"]


class Validators(Frozen):
    """What tells a later request for this address that nothing has changed."""

    url: str
    digest: str
    etag: str = ""
    modified: str = ""


def addresses(text: str) -> list[str]:
    """The http(s) addresses in prose, Markdown or Slack's markup, in order."""
    return list(dict.fromkeys(found.rstrip(_PUNCTUATION) for found in ADDRESS.findall(text)))


def sites(text: str) -> list[str]:
    """What may be addresses typed without a scheme, such as "example.com/status"."""
    words = (word.strip(f'{_PUNCTUATION}()<>"“”') for word in text.split())
    return [f"https://{word}" for word in words if _SITE.fullmatch(word)]
