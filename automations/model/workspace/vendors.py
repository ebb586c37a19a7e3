"""The connectors that are offered by name. Each is its vendor's own MCP server."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Vendor:
    name: str  # the connector's
    url: str
    read_only_url: str | None = None
    products: tuple[str, ...] = ()  # other names that people call it by
    token_help: str = ""  # empty if it can only be signed in to
    token_scheme: str = "Bearer"
    registers_clients: bool = True  # otherwise a sign-in needs an app that the team has registered there

    @property
    def label(self) -> str:
        return " and ".join(self.products) or self.name

    def address(self, *, may_change: bool = False) -> str:
        return self.url if may_change else self.read_only_url or self.url


VENDORS = (
    Vendor(
        "GitHub",
        "https://api.githubcopilot.com/mcp/",
        "https://api.githubcopilot.com/mcp/readonly",
        token_help="A fine-grained personal access token, from github.com/settings/personal-access-tokens.",
        registers_clients=False,
    ),
    Vendor(
        "Linear",
        "https://mcp.linear.app/mcp",
        "https://mcp.linear.app/mcp/readonly",
        token_help="A Linear API key.",
    ),
    Vendor(
        "Atlassian",
        "https://mcp.atlassian.com/v2/mcp",
        products=("Jira", "Confluence"),
        token_help="EMAIL:API_TOKEN, or a service account's key. Your Atlassian admin has to allow tokens.",
    ),
    Vendor("Notion", "https://mcp.notion.com/mcp"),
    Vendor(
        "Sentry",
        "https://mcp.sentry.dev/mcp",
        "https://mcp.sentry.dev/mcp?skills=inspect",
        token_help="A Sentry personal token.",
        token_scheme="Sentry-Bearer",
    ),
)
NAMES = ", ".join(name for vendor in VENDORS for name in vendor.products or (vendor.name,))
_BY_NAME = {name.casefold(): vendor for vendor in VENDORS for name in (vendor.name, *vendor.products)}


def named(name: str) -> Vendor | None:
    return _BY_NAME.get(name.strip().removeprefix("@").casefold())


def serving(url: str) -> Vendor | None:
    return next((one for one in VENDORS if urlsplit(one.url).hostname == urlsplit(url).hostname), None)


def mentioned(text: str) -> Vendor | None:
    """The vendor that the text names. For a hint only: the word may mean something else."""
    words = ["github"] if re.search(r"\b(PRs?|[Pp]ull [Rr]equests?)\b", text) else re.findall(r"\w+", text)
    return next(filter(None, map(named, words)), None)
