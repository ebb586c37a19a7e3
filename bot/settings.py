"""Settings: the environment, over a `.env` file in the current folder, and the model catalogue."""

import io
import logging
import os
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode

import platformdirs
import tzlocal
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables
from pydantic import BaseModel, ConfigDict, Field, FilePath, HttpUrl, SecretStr, ValidationError

from automations.model.definition.parsing import explained
from automations.model.workspace.credits import LOCAL, Catalogue, Endpoint, Key, Kind, Model
from automations.model.workspace.web import Provider, Web
from automations.support.errors import Invalid
from automations.support.toml_files import read_toml

log = logging.getLogger(__name__)

DEFAULT_MODEL = "gpt-6.1-terra"
# Tried in turn where the default is unknown. Earlier defaults stay here, because specs and plans may name them.
DEFAULT_FALLBACKS = ("gpt-6-luna", "gpt-5.6-terra", "gpt-5.4-mini", "gpt-5-mini")
MAX_ENV_FILE = 64_000  # characters; python-dotenv's time grows with the square of the number of lines
MIN_SECRET_KEY = 32  # characters: it is used as a key, not stretched like a password


class Settings(BaseModel):
    """Each field is the variable with its name in upper case."""

    model_config = ConfigDict(frozen=True, alias_generator=str.upper)

    daybook_home: Path = Field(default_factory=lambda: platformdirs.user_data_path("daybook"))
    daybook_catalogue: Path | None = None
    daybook_builtins: Path | None = None
    daybook_key: SecretStr | None = None
    daybook_files: str | None = None
    daybook_model: str | None = None
    daybook_vision_model: str | None = None
    daybook_image_model: str | None = None
    daybook_embeddings: str | None = None
    daybook_local_model: str | None = None
    daybook_context_tokens: int | None = Field(None, ge=2_048)
    daybook_concurrency: int = Field(1_000, ge=1)
    daybook_secret_key: SecretStr | None = Field(None, min_length=MIN_SECRET_KEY)
    daybook_allowed_hosts: str = ""
    daybook_bind: str | None = None
    daybook_public_url: HttpUrl | None = None
    daybook_device_background: bool = True
    daybook_device_pass_env: str = ""
    daybook_health_bind: str = "127.0.0.1"
    daybook_health_port: int = Field(9464, ge=0, le=65_535)
    daybook_log_format: Literal["json", "text"] | None = None
    daybook_log_level: Literal["debug", "info", "warning", "error"] = "info"
    daybook_log_unsafe: bool = False
    daybook_redis_certificate: Literal["unchecked"] | FilePath | None = None
    redis_url: str | None = None
    openai_api_key: Key | None = None
    openai_base_url: Endpoint | None = None
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: str | None = None
    port: int = Field(3000, ge=0, le=65_535)
    smtp_url: SecretStr | None = None
    tavily_api_key: SecretStr | None = None
    tavily_base_url: str = "https://api.tavily.com"
    exa_api_key: SecretStr | None = None
    exa_base_url: str = "https://api.exa.ai"
    browserbase_api_key: SecretStr | None = None
    browserbase_base_url: str = "https://api.browserbase.com"
    environment: Mapping[str, str] = Field(repr=False)

    @property
    def home(self) -> Path:
        return self.daybook_home.expanduser().absolute()

    @property
    def redis(self) -> str | None:
        """REDIS_URL, with what is to be trusted. Hosts that rotate the URL leave no way to add to it by hand."""
        url, trusted = self.redis_url, self.daybook_redis_certificate
        if not (url and trusted and url.startswith("rediss://")):
            return url
        options = {"ssl_cert_reqs": "none"} if trusted == "unchecked" else {"ssl_ca_certs": str(trusted)}
        return f"{url}{'&' if '?' in url else '?'}{urlencode(options)}"

    @property
    def builtins(self) -> Path | None:
        """The operator's folder of built-in automations, if there is one."""
        if self.daybook_builtins:
            return self.daybook_builtins.expanduser()
        return usual if (usual := self.home / "builtins").is_dir() else None

    @property
    def files(self) -> str:
        return self.daybook_files or str(self.home / "files")

    @property
    def public_pages(self) -> str | None:
        """Webhooks can be served under a path, but the pages need a host name to themselves."""
        url = self.daybook_public_url
        return str(url).rstrip("/") if url and url.path in (None, "/") else None

    @property
    def cache(self) -> Path:
        return platformdirs.user_cache_path("daybook")

    @property
    def timezone(self) -> str:
        return tzlocal.get_localzone_name() or "UTC"

    @property
    def web(self) -> Web:
        providers = []
        if self.tavily_api_key:
            providers.append(Provider(name="Tavily", key=self.tavily_api_key, base_url=self.tavily_base_url))
        if self.exa_api_key:
            providers.append(Provider(name="Exa", key=self.exa_api_key, base_url=self.exa_base_url))
        if key := self.browserbase_api_key:
            providers.append(Provider(name="Browserbase", key=key, base_url=self.browserbase_base_url))
        hosts = self.daybook_allowed_hosts.lower().replace(",", " ").split()
        return Web(providers=tuple(providers), allowed_hosts=tuple(hosts))


def _env_file() -> dict[str, str]:
    try:
        with Path(".env").open(encoding="utf-8-sig") as file:
            text = file.read(MAX_ENV_FILE + 1)
    except (FileNotFoundError, IsADirectoryError):  # a virtual environment often has that name
        return {}
    except UnicodeDecodeError:
        raise Invalid("The .env file in this folder is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Invalid(f"The .env file in this folder cannot be read: {error.strerror}.") from None
    if len(text) > MAX_ENV_FILE:
        raise Invalid(
            f"The .env file in this folder is longer than the limit of {MAX_ENV_FILE:,} characters."
        )
    return _expanded(text)


def _expanded(text: str) -> dict[str, str]:
    """As `dotenv_values`, where forty lines that each repeat the one before would fill the memory."""
    values: dict[str, str] = {}
    known, size = ChainMap(values, os.environ), 0
    for line in parse_stream(io.StringIO(text)):
        if line.error:
            log.warning("Line %d of .env could not be read, and is ignored.", line.original.line)
        elif line.key:
            parts = [part.resolve(known) for part in parse_variables(line.value or "")]
            if (size := size + sum(map(len, parts))) > MAX_ENV_FILE:
                raise Invalid(
                    f"With each ${{NAME}} filled in, the .env file in this folder is longer than the limit of "
                    f"{MAX_ENV_FILE:,} characters, from {line.key[:60]} on."
                )
            values[line.key] = "".join(parts)
    return values


def load_settings() -> Settings:
    given = {**_env_file(), **os.environ}
    environment = {name: value for name, value in given.items() if value}
    # The file store's client reads these for itself, and would miss those in the file.
    os.environ.update({name: value for name, value in environment.items() if name.startswith("AWS_")})
    try:
        return Settings.model_validate({**environment, "ENVIRONMENT": environment})
    except ValidationError as error:
        raise Invalid(f"A setting is wrong. {explained(error)}") from None


def load_catalogue(settings: Settings) -> Catalogue:
    """The model that the environment names, then those in the catalogue file."""
    listed = _read_catalogue(settings)
    name = settings.daybook_model
    configured = settings.openai_api_key or settings.openai_base_url
    named = [model for model in listed.models if model.name == (name or DEFAULT_MODEL)]
    if named and name:
        first = named
    elif name == LOCAL or not (name or configured or listed.models or settings.slack_bot_token):
        first = [Model(name=LOCAL)]
    elif configured and not named and (name or not any(model.kind == "chat" for model in listed.models)):
        model = _from_environment(settings, name, "chat")
        size = settings.daybook_context_tokens
        first = [model.but(context_tokens=size) if size else model]
        if not name and set(listed.plan.models or ()) & set(DEFAULT_FALLBACKS):
            listed = listed.but(plan=listed.plan.but(models=(*(listed.plan.models or ()), DEFAULT_MODEL)))
    else:
        first = []
    first += _picture_models(settings, listed)
    return listed.but(models=(*first, *(model for model in listed.models if model not in first)))


def _from_environment(settings: Settings, name: str | None, kind: Kind) -> Model:
    """With no name, the default."""
    return Model(
        name=name or DEFAULT_MODEL,
        fallbacks=() if name else DEFAULT_FALLBACKS,
        kind=kind,
        endpoint=settings.openai_base_url,
        key=settings.openai_api_key,
    )


def _picture_models(settings: Settings, listed: Catalogue) -> list[Model]:
    names: dict[Kind, str | None] = {
        "vision": settings.daybook_vision_model,
        "image": settings.daybook_image_model,
    }
    known = {(model.name, model.kind): model for model in listed.models}
    models = [
        known.get((name, kind)) or _from_environment(settings, name, kind)
        for kind, name in names.items()
        if name
    ]
    default = _from_environment(settings, None, "vision")
    at_openai = default.key and default.at_openai and settings.daybook_model != LOCAL
    own_provider = any(model.kind != "image" for model in listed.models)
    return [default, *models] if at_openai and not (own_provider or names["vision"]) else models


def _read_catalogue(settings: Settings) -> Catalogue:
    path = settings.daybook_catalogue or settings.home / "models.toml"
    if not (settings.daybook_catalogue or path.exists()):
        return Catalogue()
    try:
        data = read_toml(path)
        given = data.get("models", [])
        models = [_with_key(entry, settings) for entry in given] if isinstance(given, list) else given
        return Catalogue.model_validate({**data, "models": models})
    except ValidationError as error:
        raise Invalid(f"{path}: {explained(error)}") from None
    except (OSError, ValueError) as error:
        raise Invalid(f"{path}: {error}") from None


def _with_key(entry: Any, settings: Settings) -> Any:
    """`key_variable` names the variable that holds the key, which keeps it out of the file."""
    if not isinstance(entry, dict):
        return entry
    if variable := entry.pop("key_variable", None):
        if not isinstance(variable, str) or variable not in settings.environment:
            raise ValueError(
                f'the model "{entry.get("name")}" takes its key from {variable}, which is not set'
            )
        return {**entry, "key": settings.environment[variable]}
    if "endpoint" in entry:  # the environment's key is never sent to another provider
        return entry
    return {"endpoint": settings.openai_base_url, "key": settings.openai_api_key, **entry}
