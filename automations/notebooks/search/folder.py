"""Where a host keeps a workspace's search indexes. Unlike the rest of search, this is cheap to import."""

from hashlib import sha256
from pathlib import Path

from automations.store.context import Service


def index_folder(service: Service) -> Path:
    """It has an index for each embedding model, and does not exist until something has been searched."""
    return service.cache / "search" / sha256(service.store.address.encode()).hexdigest()[:16]
