"""`daybook mcp`: the MCP server."""

import logging
import signal

import click
import uvloop

from automations.people import keys
from automations.support.errors import Invalid
from bot import logs
from bot.main import opened, stage_builtins
from bot.mcp import http
from bot.mcp.server import build
from bot.settings import Settings, load_settings

log = logging.getLogger(__name__)


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), help="Serve streamable HTTP at /mcp on this port.")
@click.option("--host", help=f"The address to listen on.  [default: {http.LOOPBACK}]")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A name that clients reach it by.")
@click.option("--stdio", is_flag=True, help="Serve one client on standard input, as it does with no --port.")
def mcp(port: int | None, host: str | None, names: tuple[str, ...], stdio: bool) -> None:
    """Serve the workspace to MCP clients.

    Over HTTP each request presents a key as its bearer token. Over stdio the key is read from DAYBOOK_KEY.
    """
    if (stdio and port is not None) or (port is None and (host or names)):
        raise click.UsageError("Give either --stdio, or --port with its options.")
    logs.start(settings := load_settings())
    uvloop.run(_serve(settings, port, host or http.LOOPBACK, names))


async def _serve(settings: Settings, port: int | None, host: str, names: tuple[str, ...]) -> None:
    key = settings.daybook_key.get_secret_value().strip() if settings.daybook_key else None
    if port is None and key is None:
        raise Invalid(
            "Over stdio, put a key from `daybook key create` in DAYBOOK_KEY. For HTTP, give --port."
        )
    async with opened(settings) as daybook:
        service = daybook.service
        await stage_builtins(daybook, only_missing=True)
        if port is not None:
            with http.listening(host, port) as socket:
                server = http.server(service, host, names)
                # Uvicorn drains and then passes the signal on, which by default would skip closing the store.
                for number in (signal.SIGTERM, signal.SIGINT):
                    signal.signal(number, server.handle_exit)
                log.info("Serving MCP at %s", http.url_of(socket))
                await server.serve([socket])
        elif key:
            await keys.holder(service, key)
            await build(service, key=key).run_stdio_async()
