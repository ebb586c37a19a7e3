"""What every use case is given."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import SecretStr

from automations.model.execution.events import Committed
from automations.model.messaging.places import PlaceKind
from automations.model.ports import Bell, Directory, Messenger
from automations.model.workspace.credits import Catalogue
from automations.model.workspace.web import Web
from automations.store.database import Store
from automations.store.files import WorkspaceFiles
from automations.store.transaction import Transaction
from automations.store.vault import Vault
from automations.support.errors import Failure

T = TypeVar("T")

MAX_CONFLICTS = 200  # each one means that another writer succeeded, so only a livelock gets this far


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass
class Service:
    store: Store
    bell: Bell
    catalogue: Catalogue
    files: WorkspaceFiles
    cache: Path  # for what any process can download or rebuild
    timezone: str  # the operator's, and that of anyone whose own is unknown
    vault: Vault
    web: Web
    embeddings: str | None = None  # a model's name or folder, or "off"; None is the default model
    public_url: str | None = None  # where people reach the web pages from their own computers
    directory: Directory | None = None
    messengers: Mapping[PlaceKind, Messenger] = field(default_factory=dict)
    clock: Callable[[], datetime] = system_clock
    observe: Callable[[Committed], None] | None = None  # told what this process commits

    @property
    def slack(self) -> Directory:
        if self.directory is None:
            raise Failure("This needs Slack, and SLACK_BOT_TOKEN is not set.", permanent=True)
        return self.directory

    async def transact(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Run `work` until it commits. It may run more than once, so it changes things only through its argument."""
        for _ in range(MAX_CONFLICTS):
            tx = Transaction(self.store, self.clock())
            result = await work(tx)
            if await tx.commit():
                for agenda in tx.rings:
                    self.bell.ring(agenda)
                if self.observe:
                    for event in tx.events:
                        self.observe(event)
                return result
        raise Failure("Too many changes were made at once, so this one was not saved. Try again.")


def vault(key: SecretStr | None, key_file: Path, *, one_host: bool) -> Vault:
    return Vault(key, key_file, one_host=one_host)


@asynccontextmanager
async def opened_store(url: str, *, patient: bool) -> AsyncIterator[Store]:
    store = Store(url, patient=patient)
    try:
        await store.open()
        yield store
    finally:
        await store.close()
