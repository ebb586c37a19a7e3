"""Where a dataset that keeps itself up to date comes from: an address, S3 or a folder."""

import asyncio
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, unquote, urlsplit

from automations.connections import pages
from automations.model.workspace.datasets import ENDINGS, MAX_FILE_BYTES, OriginKind, stem_of
from automations.model.workspace.web import Validators
from automations.store.context import Service
from automations.support.errors import Failure, Invalid

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

MAX_FILES = 1_000  # about three years of daily exports
MAX_LISTED = 50_000  # entries of any kind, so that a whole disk or bucket is refused quickly
DOWNLOAD_SECONDS = 180

_SHEET = re.compile(r"(https://docs\.google\.com/spreadsheets/d/[\w-]{20,})(?:/edit|/view)?/?(?:[?#].*)?")
_PUBLISHED = re.compile(r"(https://docs\.google\.com/spreadsheets/d/e/[\w-]+)/pubhtml(?:[?#].*)?")
# With none of these, the client would ask the cloud's metadata service for the host's own role, unbidden.
_S3_SIGN_INS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
)
_BY_MEDIA_TYPE = {"application/json": ".json", "application/x-ndjson": ".jsonl"}


@dataclass(frozen=True)
class Download:
    files: Sequence[tuple[str, bytes]]  # by name
    validators: Validators
    is_folder: bool = False


def kind_of(location: str) -> OriginKind:
    scheme, found, _ = location.partition("://")
    if found and scheme.lower() in ("http", "https"):
        return "url"
    if found and scheme == "s3":
        return "s3"
    if not found and Path(location).is_absolute():
        return "folder"
    raise Invalid("Give an https:// address, s3://bucket/key, or a folder's full path.", field="location")


def shown(location: str) -> str:
    """An address's path or query may be all that keeps it secret, so only its host is shown."""
    return _split(location)[0] if kind_of(location) == "url" else location


def stem(location: str) -> str:
    host, path = _split(location) if "://" in location else ("", location)
    return stem_of(path) or host


async def changed(service: Service, location: str, held: Validators | None) -> Download | None:
    """None if it is the version that is held. Raises `Failure` with the cause."""
    if kind_of(location) == "url":
        return await _page(service, location, held)
    try:
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            with _explained():
                return await _objects(location, held)
    except TimeoutError:
        raise Failure(f"It did not arrive within {DOWNLOAD_SECONDS} s.") from None


def _split(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Invalid("That is not a valid address.", field="location") from None
    return parts.hostname or "", unquote(parts.path)


async def _page(service: Service, url: str, held: Validators | None) -> Download | None:
    url = _as_csv(url)
    page = await pages.fetch_if_changed(
        url, held and held.but(url=url), allowed_hosts=service.web.allowed_hosts, max_bytes=MAX_FILE_BYTES
    )
    if page is None:
        return None
    assert page.validators
    if held and held.digest == page.validators.digest:
        return None
    if re.match(
        rb"(?is)(?:\xef\xbb\xbf)?\s*(?:<!--.*?-->\s*)?<(?:!doctype|html|head|body|\?xml)", page.data[:2_000]
    ):
        raise _refused("That address gives a web page, perhaps to sign in, and not a file of data.")
    name = PurePosixPath(_split(url)[1]).name
    if not name.lower().endswith(ENDINGS):
        name = f"{stem(url)}{_BY_MEDIA_TYPE.get(page.media_type, '.csv')}"
    # The address is kept only in encrypted form, and a version is of no use for another address.
    kept = page.validators if page.url == url else Validators(url="", digest=page.validators.digest)
    return Download([(name, page.data)], kept.but(url=""))


def _as_csv(url: str) -> str:
    """People paste the address at which they see a Google sheet."""
    parts = urlsplit(url)
    tab = "".join(f"&gid={gid}" for gid in parse_qs(f"{parts.fragment}&{parts.query}").get("gid", [])[:1])
    if sheet := _SHEET.fullmatch(url):
        return f"{sheet[1]}/export?format=csv{tab}"
    if sheet := _PUBLISHED.fullmatch(url):
        return f"{sheet[1]}/pub?output=csv{tab}"
    return url


async def _objects(location: str, held: Validators | None) -> Download | None:
    from obstore.store import LocalStore, S3Store  # most commands never need them

    store: ObjectStore
    if kind_of(location) == "s3":
        if not any(map(os.environ.get, _S3_SIGN_INS)):
            raise Failure(
                "This host has no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or see "
                "docs/datasets.md for roles and public buckets.",
                permanent=True,
            )
        bucket, _, key = location.removeprefix("s3://").partition("/")
        store = S3Store(bucket, retry_config={"max_retries": 0})
    elif await asyncio.to_thread(Path(location).is_dir):
        store, key = LocalStore(location), ""
    else:
        raise Failure("There is no such folder on this host.", permanent=True, own=True)
    is_folder = not key.lower().endswith(ENDINGS)
    found = await _listed(store, key.strip("/")) if is_folder else [await store.head_async(key)]
    versions = [(one["path"], one["size"], one["e_tag"] or one["last_modified"].isoformat()) for one in found]
    validators = Validators(url="", digest=hashlib.sha256(repr(versions).encode()).hexdigest()[:32])
    if validators == held:
        return None
    if sum(one["size"] for one in found) > MAX_FILE_BYTES:
        raise _refused(
            f"It holds over {MAX_FILE_BYTES >> 20} MB. Save it as Parquet, or keep fewer files there."
        )
    files = []
    for one in found:
        name = one["path"].removeprefix(key.strip("/")).lstrip("/") or PurePosixPath(key).name
        files.append((name, bytes(await (await store.get_async(one["path"])).bytes_async())))
    return Download(files, validators, is_folder)


async def _listed(store: "ObjectStore", prefix: str) -> list["ObjectMeta"]:
    found, seen = [], 0
    async for page in store.list_async(prefix or None, chunk_size=1_000):
        found += [one for one in page if _is_data(one["path"].removeprefix(prefix))]
        if len(found) > MAX_FILES or (seen := seen + len(page)) > MAX_LISTED:
            raise _refused(f"It has too many files. A dataset is made of up to {MAX_FILES:,}.")
    if not found:
        raise _refused("It has no CSV, TSV, Excel, Parquet or JSON Lines file in it.")
    return sorted(found, key=lambda one: one["path"])


def _is_data(path: str) -> bool:
    """Programs keep locks and unfinished work under names such as "~$sales.xlsx" and "_temporary"."""
    hidden = any(part.startswith((".", "_", "~")) for part in path.split("/"))
    return path.lower().endswith(ENDINGS) and not hidden


@contextmanager
def _explained() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except FileNotFoundError:
        raise _refused("There is no such file.") from None
    except (BaseError, OSError, ValueError) as error:
        raise Failure(f"It cannot be read: {str(error).partition(chr(10))[0][:300]}.") from None


def _refused(why: str) -> Failure:
    return Failure(why, permanent=True, own=True)
