import asyncio
import ssl

import pytest
import trustme

from bot.settings import Settings
from jobs.doorbell import connect


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def behind_tls(daybook, authority):
    """The test's Redis, behind a certificate that no system trusts."""
    socket = daybook.env["REDIS_URL"].removeprefix("unix://").partition("?")[0]
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    async def copy(reader, writer):
        while data := await reader.read(65_536):
            writer.write(data)
        writer.close()

    async def relay(reader, writer):
        inner_reader, inner_writer = await asyncio.open_unix_connection(socket)
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer), return_exceptions=True)

    async def close():
        server.close()

    server = daybook.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
    daybook.env["REDIS_URL"] = f"rediss://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    yield
    daybook.run(close())


@pytest.mark.usefixtures("behind_tls")
def test_an_untrusted_certificate_names_the_setting_that_lets_it_start(daybook, authority, tmp_path):
    refused = daybook.invoke("worker")
    assert (refused.exit_code, "DAYBOOK_REDIS_CERTIFICATE" in refused.output) == (1, True)

    authority.cert_pem.write_to_path(tmp_path / "the authority.pem")
    for trusted in ("unchecked", str(tmp_path / "the authority.pem")):
        daybook.env["DAYBOOK_REDIS_CERTIFICATE"] = trusted
        assert daybook.cli("list", "--json") == []
        with connect(Settings.model_validate({**daybook.env, "ENVIRONMENT": {}}).redis) as for_rq:
            assert for_rq.ping()
