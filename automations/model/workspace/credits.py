"""The models that a workspace can use, and what they cost."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Literal
from urllib.parse import urljoin, urlsplit

from pydantic import AfterValidator, Field, SecretStr

from automations.support.errors import Failure, ProviderFailure
from automations.support.values import Frozen

Kind = Literal["chat", "vision", "image"]

PRICES = {"standard": 1, "premium": 5}
WARN_AT = 0.8  # of the month's credits: early enough to act on
LOCAL = "local"
OPENAI = "https://api.openai.com/v1"
AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
NO_MODEL = (
    "No model is configured. Set OPENAI_API_KEY (with OPENAI_BASE_URL and DAYBOOK_MODEL for another "
    "provider), or DAYBOOK_MODEL=local for a small model on the server's CPU."
)


def _endpoint(text: str) -> str:
    try:
        parts = urlsplit(text := text.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be an address such as https://api.example.com/v1")
    return text


def _key(key: SecretStr) -> SecretStr:
    """A key read from a file often ends in a line break."""
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("has a character that no key has. Copy it again")
    return SecretStr(text)


Endpoint = Annotated[str, AfterValidator(_endpoint)]
Key = Annotated[SecretStr, AfterValidator(_key)]
Dollars = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class Model(Frozen):
    name: str
    model: str | None = None  # the provider's name for it, where that differs
    endpoint: Endpoint | None = None
    key: Key | None = None
    kind: Kind = "chat"
    tier: Literal["standard", "premium"] = "standard"
    api: Literal["chat", "responses"] | None = None  # by default, whichever works
    context_tokens: int = Field(128_000, ge=2_048)  # unless it is set, what is known of the model comes first
    fallbacks: tuple[str, ...] = ()  # the provider's names for others to try, if it does not know this one
    dollars_per_million: tuple[Dollars, Dollars] | None = None  # tokens read and written, if not as listed

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.model or self.name, *self.fallbacks]))

    @property
    def base_url(self) -> str:
        """Azure's portal shows a resource's address without the path of its API."""
        if self.endpoint and self.at_azure and urlsplit(self.endpoint).path.strip("/") in ("", "openai"):
            return urljoin(self.endpoint, "/openai/v1")
        return self.endpoint or OPENAI

    @property
    def at_openai(self) -> bool:
        return f".{urlsplit(self.endpoint or OPENAI).hostname}".endswith(".api.openai.com")

    @property
    def at_azure(self) -> bool:
        return str(urlsplit(self.endpoint or OPENAI).hostname).endswith(AZURE_HOSTS)

    @property
    def price(self) -> int:
        return PRICES[self.tier]

    @property
    def local(self) -> bool:
        return self.name == LOCAL

    @property
    def uses_tools(self) -> bool:
        return not self.local


class Plan(Frozen):
    monthly_credits: int = Field(10_000, ge=0)
    models: tuple[str, ...] | None = None  # None includes the whole catalogue


class Catalogue(Frozen):
    models: tuple[Model, ...] = ()
    plan: Plan = Plan()

    def offered(self, kind: Kind = "chat") -> list[Model]:
        included = self.plan.models
        return [m for m in self.models if m.kind == kind and (included is None or m.name in included)]

    def is_local(self, name: str | None) -> bool:
        """Whether that name, or Auto, comes to the local model."""
        try:
            return self.choose(name).local
        except Failure:
            return False

    def choose(self, name: str | None, kind: Kind = "chat") -> Model:
        """The named model or, for Auto, the first standard one in the plan."""
        offered = self.offered(kind)
        if name is None:
            if not offered:
                cause = f"The workspace's plan includes no {kind} model. An operator can add one to the catalogue."
                raise ProviderFailure(
                    NO_MODEL if kind == "chat" and not self.models else cause, permanent=True
                )
            return min(offered, key=lambda model: model.price)
        for model in offered:
            if model.name == name:
                return model
        known = any(model.name == name and model.kind == kind for model in self.models)
        if not known and (successor := next((one for one in offered if name in one.fallbacks), None)):
            return successor  # a spec may name an earlier default
        raise Failure(
            f'The {kind} model "{name}" is not in the workspace\'s {"plan" if known else "catalogue"}. '
            f"Choose Auto or one of: {', '.join(model.name for model in offered) or 'none'}.",
            permanent=True,
            own=True,
        )


class OutOfCredits(Failure):
    def __init__(self, price: int, left: int) -> None:
        super().__init__(
            f"Not enough credits: this needs {price}, and {f'{left:,}' if left > 0 else 'none'} "
            f"{'is' if left == 1 else 'are'} left. "
            "They renew on the 1st, or whoever runs Daybook can raise the monthly allowance.",
            permanent=True,
        )


def month_of(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.year}-{utc.month:02}"
