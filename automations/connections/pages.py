"""Fetches an address that somebody else chose, without letting it point into the operator's own network."""

import asyncio
import hashlib
import socket
import ssl
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from automations.model.workspace.web import Validators
from automations.support.errors import Failure

MAX_BYTES = 10 * 2**20  # a long report as a PDF
TIMEOUT_SECONDS = 30  # for everything, so that a server which drips bytes cannot hold a run
CONNECT_SECONDS = 8  # leaves time for a host's other addresses
MAX_REDIRECTS = 5
# One read of gzip unpacks to a bounded size. Brotli, zstd and stacked encodings have no useful bound.
_ENCODINGS = ("identity", "gzip")
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Daybook)", "Accept-Encoding": "gzip"}
_NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(Failure):
    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} is a private or local address. An operator can allow it in DAYBOOK_ALLOWED_HOSTS.",
            permanent=True,
            own=True,
        )


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    data: bytes
    media_type: str
    charset: str | None
    validators: Validators | None = None


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx2.Headers
    data: bytes
    charset: str | None


async def fetch(url: str, *, allowed_hosts: Collection[str] = (), max_bytes: int = MAX_BYTES) -> Page:
    """The body at an http(s) address, or a `Failure` that says why not."""
    page = await fetch_if_changed(url, None, allowed_hosts=allowed_hosts, max_bytes=max_bytes)
    assert page
    return page


async def fetch_if_changed(
    url: str, held: Validators | None, *, allowed_hosts: Collection[str] = (), max_bytes: int = MAX_BYTES
) -> Page | None:
    """As `fetch`, but None if the server says, or the bytes show, that it is the version that is held."""
    conditions = {"If-None-Match": held.etag, "If-Modified-Since": held.modified} if held else {}
    conditions = {name: value for name, value in conditions.items() if value}
    async with _explained():
        target = httpx2.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            # Another address's version says nothing of this one's, and a redirect may have been changed.
            headers = conditions if held and held.url == str(target) else {}
            answer = await _send("GET", target, headers, b"", allowed_hosts, max_bytes)
            if answer.status == 304 and headers:
                return None
            if answer.status in (301, 302, 303, 307, 308) and "location" in answer.headers:
                target = target.join(answer.headers["location"])
                continue
            if not 200 <= answer.status < 300:
                raise status_failure(answer.status)
            media_type = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
            page = Page(str(target), answer.data, media_type, answer.charset, _validators(target, answer))
            return None if page.validators == held else page
    raise _refused(f"The page redirects more than {MAX_REDIRECTS} times.")


async def request(
    method: str, url: str, *, headers: Mapping[str, str], body: bytes, allowed_hosts: Collection[str]
) -> Answer:
    """One request under the same rules, whatever its status. A redirect is not followed."""
    async with _explained():
        return await _send(method, httpx2.URL(url), headers, body, allowed_hosts, MAX_BYTES)


def is_internal(url: str, allowed_hosts: Collection[str]) -> bool:
    """Whether the address is on the operator's own network, and so must not be sent to a provider."""
    try:
        return is_allowed(httpx2.URL(url), allowed_hosts)
    except (httpx2.InvalidURL, UnicodeError):
        return True


class PasswordNeeded(Failure):
    """The address answered HTTP 401."""


def status_failure(status: int) -> Failure:
    passing = status >= 500 or status in (408, 429)
    kind = PasswordNeeded if status == 401 else Failure
    return kind(f"The page answered HTTP {status}.", permanent=not passing, own=not passing)


def is_allowed(url: httpx2.URL, allowed_hosts: Collection[str]) -> bool:
    port = url.port or (443 if url.scheme == "https" else 80)
    return url.host in allowed_hosts or f"{url.host}:{port}" in allowed_hosts


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@cache
def tls() -> ssl.SSLContext:
    """Shared, because loading the certificates takes tens of milliseconds."""
    return httpx2.create_ssl_context()


@asynccontextmanager
async def _explained() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        raise Failure(f"The page did not arrive within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.InvalidURL, UnicodeError):
        raise _refused("That is not a valid address.") from None
    except httpx2.HTTPError as error:
        raise Failure(f"The page could not be fetched: {error or type(error).__name__}.") from error


def _validators(url: httpx2.URL, answer: Answer) -> Validators:
    etag, modified, trusted = answer.headers.get("etag", ""), answer.headers.get("last-modified", ""), False
    with suppress(KeyError, TypeError, ValueError):  # a date cannot tell two changes within a second apart
        age = parsedate_to_datetime(answer.headers["date"]) - parsedate_to_datetime(modified)
        trusted = age.total_seconds() > 1 and modified.isascii()
    return Validators(
        url=str(url),
        digest=hashlib.sha256(answer.data).hexdigest()[:32],
        etag=etag if etag.isascii() else "",
        modified=modified if trusted else "",
    )


async def _send(
    method: str,
    url: httpx2.URL,
    headers: Mapping[str, str],
    body: bytes,
    allowed_hosts: Collection[str],
    max_bytes: int,
) -> Answer:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise _refused("Only http and https addresses can be read.")
    try:
        addresses = await resolve(url.raw_host.decode())
    except OSError as error:
        raise Failure(f"The host {url.host} could not be found.") from error
    if not (is_allowed(url, allowed_hosts) or all(is_public(ip_address(one)) for one in addresses)):
        raise PrivateAddress(url.host)
    for address in addresses[:-1]:
        try:
            return await _request(method, url, headers, body, address, max_bytes)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await _request(method, url, headers, body, addresses[-1], max_bytes)


async def _request(
    method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes, address: str, max_bytes: int
) -> Answer:
    """Connects to the very address that was checked: a second lookup, or a proxy's, could give another."""
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with (
        httpx2.AsyncClient(verify=await asyncio.to_thread(tls), trust_env=False, timeout=timeout) as client,
        client.stream(
            method,
            url.copy_with(host=address),
            headers={**_HEADERS, **headers, "Host": url.netloc.decode()},
            content=body or None,
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as response,
    ):
        if response.is_redirect or (response.is_error and not body and not headers):  # nobody reads its body
            return Answer(response.status_code, response.headers, b"", None)
        if response.headers.get("content-encoding", "identity").lower() not in _ENCODINGS:
            raise _refused("The page is compressed in a way that was not asked for.")
        data = bytearray()
        async for chunk in response.aiter_bytes():
            if len(data) + len(chunk) > max_bytes:
                raise _refused(f"The page is larger than the limit of {max_bytes / 2**20:.3g} MB.")
            data += chunk
        return Answer(response.status_code, response.headers, bytes(data), response.charset_encoding)


def _refused(why: str) -> Failure:
    return Failure(why, permanent=True, own=True)
