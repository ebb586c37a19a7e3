"""The page reader's guard, against a loopback site and a stubbed resolver."""

import asyncio
import gzip
import ssl
from ipaddress import ip_address

import pytest
import trustme
from aiohttp import web

from automations.connections import pages
from automations.model.workspace.web import addresses
from automations.support.errors import Failure


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fc00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1"),
        *("64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_private_addresses_are_told_from_public_ones_however_they_are_written(address):
    assert not pages.is_public(ip_address(address))
    assert all(
        pages.is_public(ip_address(one)) for one in ("93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822")
    )


async def test_a_name_that_resolves_to_loopback_is_refused_before_connecting(site, dns):
    dns["news.example"] = ["127.0.0.1"]

    for url in (site.add("/", "Hello"), f"http://news.example:{site.port}/"):
        with pytest.raises(pages.PrivateAddress, match="DAYBOOK_ALLOWED_HOSTS"):
            await pages.fetch(url)

    assert not site.visits


async def test_an_allowed_host_is_read_at_the_address_that_was_checked(site, dns):
    dns["wiki.example"] = ["127.0.0.1"]
    site.add("/", "Hello")

    page = await pages.fetch(f"http://wiki.example:{site.port}/", allowed_hosts=["wiki.example"])

    assert b"Hello" in page.data
    assert site.visits[0].headers["Host"] == f"wiki.example:{site.port}"


async def test_a_redirect_is_checked_like_a_first_address(site, dns):
    dns["wiki.example"] = ["127.0.0.1"]
    site.answer("/", status=302, headers={"Location": site.add("/admin", "Secrets")})

    with pytest.raises(pages.PrivateAddress):
        await pages.fetch(f"http://wiki.example:{site.port}/", allowed_hosts=["wiki.example"])

    assert [visit.path for visit in site.visits] == ["/"]


async def test_a_certificate_is_checked_against_the_name_and_not_the_address(dns, monkeypatch):
    authority, served, trusted = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
    )
    authority.issue_cert("wiki.example").configure_cert(served)
    authority.configure_trust(trusted)
    monkeypatch.setattr(pages, "tls", lambda: trusted)
    dns["wiki.example"] = dns["other.example"] = ["127.0.0.1"]

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nHi")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", ssl=served) as server:
        port = server.sockets[0].getsockname()[1]
        assert (await pages.fetch(f"https://wiki.example:{port}/", allowed_hosts=dns)).data == b"Hi"
        with pytest.raises(Failure, match="CERTIFICATE_VERIFY_FAILED"):
            await pages.fetch(f"https://other.example:{port}/", allowed_hosts=dns)


@pytest.mark.parametrize(
    ("response", "why"),
    [
        ({"body": b"x" * 2000}, "larger than"),
        ({"body": gzip.compress(b"x" * 100_000), "headers": {"Content-Encoding": "gzip"}}, "larger than"),
        ({"body": b"x", "headers": {"Content-Encoding": "gzip, gzip"}}, "compressed"),
        ({"status": 302, "headers": {"Location": "/"}}, "redirects more than"),
        ({"status": 302, "headers": {"Location": "ftp://files.example/a"}}, "Only http"),
        ({"status": 404}, "HTTP 404"),
    ],
)
async def test_what_is_over_a_limit_or_is_no_page_is_refused_for_good(site, response, why):
    with pytest.raises(Failure, match=why) as refusal:
        await pages.fetch(site.answer("/", **response), allowed_hosts=[site.host], max_bytes=1000)

    assert refusal.value.permanent


async def test_a_page_that_never_ends_is_given_up(site, monkeypatch):
    monkeypatch.setattr(pages, "TIMEOUT_SECONDS", 0.2)

    async def endless(request):
        await web.StreamResponse().prepare(request)
        await asyncio.Event().wait()

    with pytest.raises(Failure, match="did not arrive"):
        await pages.fetch(site.add("/", endless), allowed_hosts=[site.host])


@pytest.mark.parametrize(
    "url", ["", "news.example", "http://", "http://[x]/", "http://a.example:99999/", "http://\0"]
)
async def test_a_malformed_address_gets_a_reason(url):
    with pytest.raises(Failure, match="address"):
        await pages.fetch(url)


def test_addresses_are_found_as_people_write_them():
    text = "See https://a.example/x, <https://b.example/y|this> (or https://c.example/Z_(q)). [d](http://d.example)"

    assert addresses(text) == [
        "https://a.example/x",
        "https://b.example/y",
        "https://c.example/Z_(q)",
        "http://d.example",
    ]
