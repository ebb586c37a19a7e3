"""An HTTP server on loopback with its own thread and loop, usable from blocking and async code alike."""

import asyncio
import threading
import time

from aiohttp import web

# Long enough for a real process to start on a busy two-core machine.
DEADLINE = 20.0
# A burst benchmark opens thousands of connections in the same instant.
BACKLOG = 8192
MAX_BODY = 128 * 2**20


class Loopback:
    """A context manager. Subclasses give `routes()` and `describe()`."""

    def __init__(self, port=0):
        self.port = port
        self.lock = threading.RLock()
        self.crashes = []

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self._start())
        return self

    def __exit__(self, *error):
        self.run(self._stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        if self.crashes:
            raise self.crashes[0]

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def aio(self):
        """The same methods, awaitable, for tests whose own loop runs the code under test."""
        return _Awaitable(self)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def wait_for(self, condition, what="", timeout=DEADLINE):
        """Return the first truthy value of `condition()`, or fail showing what the server has seen."""
        deadline, pause = time.monotonic() + timeout, 0.002
        while not (value := condition()):
            if self.crashes:
                raise self.crashes[0]
            if time.monotonic() > deadline:
                code = getattr(condition, "__code__", None)
                what = what or (f"{code.co_filename}:{code.co_firstlineno}" if code else repr(condition))
                raise AssertionError(f"Waited {timeout:g} s for {what}.\n{self.describe()}")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.05)
        return value

    async def _start(self):
        @web.middleware
        async def keep_crashes(request, handler):
            try:
                return await handler(request)
            except (web.HTTPException, ConnectionError):
                raise
            except Exception as error:
                # A bug in a stand-in or a responder must fail the test, not pass for an outage.
                self.crashes.append(error)
                raise

        app = web.Application(client_max_size=MAX_BODY, middlewares=[keep_crashes])
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=BACKLOG).start()
        self.port = self._runner.addresses[0][1]

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)


class _Awaitable:
    def __init__(self, server):
        self._server = server

    def __getattr__(self, name):
        return lambda *args, **kwargs: asyncio.to_thread(getattr(self._server, name), *args, **kwargs)
