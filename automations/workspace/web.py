"""How the workspace reaches the web."""

from typing import Literal

from pydantic import SecretStr

from automations.values import Frozen

NO_SEARCH = "Web search is not set up: an operator can set TAVILY_API_KEY or EXA_API_KEY."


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
