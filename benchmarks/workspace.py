"""A throwaway Daybook in a stand-in Slack workspace, all on loopback."""

import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.bot.slack.scene import as_installed
from tests.harness import Daybook, RedisServer
from tests.standins.slack import Slack


@contextmanager
def workspace(settings):
    """Gives Daybook, not yet started, and Slack. Redis syncs its file every second."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        redis = RedisServer(folder, fsync="everysec")
        stack.callback(redis.kill)
        slack = stack.enter_context(Slack())
        as_installed(slack)
        env = {"DAYBOOK_HOME": f"{folder}/home", "REDIS_URL": redis.url, **slack.env, **settings}
        env["DAYBOOK_LOG_LEVEL"] = "warning"  # the processes share the benchmark's output
        env |= {"PORT": "0", "DAYBOOK_HEALTH_PORT": "0", "DAYBOOK_BIND": "127.0.0.1"} | settings
        yield stack.enter_context(closing(Daybook(env, Path(folder)))), slack


def using(model):
    return {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key, "DAYBOOK_MODEL": "scripted"}
