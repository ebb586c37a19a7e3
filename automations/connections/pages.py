"""Fetches an address that somebody else chose, without letting it point into the operator's own network."""

import asyncio
import socket
import ssl
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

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


async def fetch(url: str, *, allowed_hosts: Collection[str] = (), max_bytes: int = MAX_BYTES) -> Page:
    """The body at an http(s) address, or a `Failure` that says why not."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            target = httpx2.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _visit(target, allowed_hosts, max_bytes)
                if isinstance(answer, Page):
                    return answer
                target = answer
    except TimeoutError:
        raise Failure(f"The page did not arrive within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.InvalidURL, UnicodeError):
        raise _refused("That is not a valid address.") from None
    except httpx2.HTTPError as error:
        raise Failure(f"The page could not be fetched: {error or type(error).__name__}.") from error
    raise _refused(f"The page redirects more than {MAX_REDIRECTS} times.")


def status_failure(status: int) -> Failure:
    passing = status >= 500 or status in (408, 429)
    return Failure(f"The page answered HTTP {status}.", permanent=not passing, own=not passing)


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


async def _visit(url: httpx2.URL, allowed_hosts: Collection[str], max_bytes: int) -> Page | httpx2.URL:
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
            return await _request(url, address, max_bytes)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            continue
    return await _request(url, addresses[-1], max_bytes)


async def _request(url: httpx2.URL, address: str, max_bytes: int) -> Page | httpx2.URL:
    """Connects to the very address that was checked: a second lookup, or a proxy's, could give another."""
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with (
        httpx2.AsyncClient(verify=await asyncio.to_thread(tls), trust_env=False, timeout=timeout) as client,
        client.stream(
            "GET",
            url.copy_with(host=address),
            headers={**_HEADERS, "Host": url.netloc.decode()},
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as response,
    ):
        if response.has_redirect_location:
            return url.join(response.headers["location"])
        if not response.is_success:
            raise status_failure(response.status_code)
        if response.headers.get("content-encoding", "identity").lower() not in _ENCODINGS:
            raise _refused("The page is compressed in a way that was not asked for.")
        data = bytearray()
        async for chunk in response.aiter_bytes():
            if len(data) + len(chunk) > max_bytes:
                raise _refused(f"The page is larger than the limit of {max_bytes / 2**20:.3g} MB.")
            data += chunk
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Page(str(url), bytes(data), media_type, response.charset_encoding)


def _refused(why: str) -> Failure:
    return Failure(why, permanent=True, own=True)
