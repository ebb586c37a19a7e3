import tempfile

import pytest

from tests.harness import Daybook, RedisServer


@pytest.fixture
def elsewhere(daybook, tmp_path):
    """Another installation, with nothing in it."""
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder)
        other = Daybook(
            {**daybook.env, "REDIS_URL": server.url, "DAYBOOK_HOME": f"{tmp_path}/other"}, tmp_path
        )
        other.redis = server.client
        yield other
        other.close()
        server.kill()
