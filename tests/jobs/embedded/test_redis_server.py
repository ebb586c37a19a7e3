import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import redis
from platformdirs import user_cache_path

from automations.support.errors import Failure
from jobs.embedded import redis_server
from jobs.embedded.redis_server import embedded_redis, redis_binary
from jobs.embedded.supervisor import SERVER_LOCK, SUPERVISOR_LOCK, is_held, try_lock
from tests.jobs.embedded.processes import has_stopped, server_pid, wait_until

CACHE = user_cache_path("daybook")
COMMAND = """
import sys, pathlib, redis
from jobs.embedded import redis_server
redis_server.LINGER_SECONDS = 0
with redis_server.embedded_redis(*map(pathlib.Path, sys.argv[1:])) as url:
    client = redis.from_url(url)
    client.incr("count")
    print(client.info()["process_id"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def no_linger(monkeypatch):
    monkeypatch.setattr(redis_server, "LINGER_SECONDS", 0)


def start_command(home):
    arguments = [sys.executable, "-c", COMMAND, home, CACHE]
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def read(url, key):
    with suppress(redis.ConnectionError), redis.from_url(url) as client:
        return client.get(key)
    return None


def test_the_server_is_private_and_durable(tmp_path):
    with embedded_redis(tmp_path, CACHE) as url:
        config = redis.from_url(url, decode_responses=True).config_get()

    assert (tmp_path / "redis").stat().st_mode & 0o777 == 0o700
    assert (config["port"], config["appendonly"], config["maxmemory-policy"]) == ("0", "yes", "noeviction")


@pytest.mark.parametrize("name", ["plain", "a b%20#?é'\"", "deep/" * 40], ids=["plain", "odd", "deep"])
def test_data_outlives_the_server_whatever_the_home_is_called(tmp_path, name):
    home = tmp_path / name
    with embedded_redis(home, CACHE) as url:
        redis.from_url(url).set("note", "kept")
    wait_until(lambda: has_stopped(home / "redis"))

    with embedded_redis(home, CACHE) as url:
        assert read(url, "note") == b"kept"


def test_commands_started_at_once_share_one_server_that_ends_when_all_are_killed(tmp_path):
    commands = [start_command(tmp_path) for _ in range(4)]
    pids = {int(command.stdout.readline()) for command in commands}

    for command in commands:
        command.kill()
        command.communicate()
    wait_until(lambda: has_stopped(tmp_path / "redis"))

    assert len(pids) == 1
    with embedded_redis(tmp_path, CACHE) as url:
        assert read(url, "count") == b"4"


def test_killing_the_command_that_started_the_server_does_not_disturb_another(tmp_path):
    first = start_command(tmp_path)
    pid = int(first.stdout.readline())

    with embedded_redis(tmp_path, CACHE) as url:
        first.kill()
        first.communicate()

        assert redis.from_url(url).info()["process_id"] == pid


def test_a_killed_server_comes_back_with_every_acknowledged_write(tmp_path):
    with embedded_redis(tmp_path, CACHE) as url:
        redis.from_url(url).set("note", "kept")

        os.kill(server_pid(tmp_path / "redis"), signal.SIGKILL)

        wait_until(lambda: read(url, "note") == b"kept")


def test_a_server_whose_supervisor_was_killed_is_still_stopped(tmp_path):
    folder = tmp_path / "redis"
    with embedded_redis(tmp_path, CACHE) as url:
        parent = subprocess.check_output(["ps", "-o", "ppid=", "-p", str(server_pid(folder))])
        os.kill(int(parent), signal.SIGKILL)
        wait_until(lambda: not is_held(folder / SUPERVISOR_LOCK))

        assert redis.from_url(url).ping()

    wait_until(lambda: has_stopped(folder))


def test_a_command_that_arrives_as_the_server_stops_gets_a_working_one(tmp_path):
    for count in range(1, 6):
        with embedded_redis(tmp_path, CACHE) as url:
            client = redis.from_url(url)
            assert client.incr("count") == count
        wait_until(lambda: not (tmp_path / "redis" / "redis.sock").exists())


def test_the_next_command_reuses_the_server_and_deleting_the_home_ends_it(tmp_path, monkeypatch):
    monkeypatch.setattr(redis_server, "LINGER_SECONDS", 60)
    home, pids = tmp_path / "home", set()
    for _ in range(2):
        with embedded_redis(home, CACHE) as url:
            pids.add(redis.from_url(url).info()["process_id"])

    with (home / "redis" / SERVER_LOCK).open() as lock:
        shutil.rmtree(home)
        wait_until(lambda: try_lock(lock))

    assert len(pids) == 1


def test_damaged_data_is_reported_and_left_untouched(tmp_path):
    with embedded_redis(tmp_path, CACHE) as url:
        redis.from_url(url).set("note", "kept")
    wait_until(lambda: has_stopped(tmp_path / "redis"))
    (data,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
    damaged = b"nonsense\r\n" + data.read_bytes()
    data.write_bytes(damaged)

    with pytest.raises(Failure, match="redis-check-aof"), embedded_redis(tmp_path, CACHE):
        pass

    assert data.read_bytes() == damaged


def test_a_home_that_is_a_file_gets_a_clear_error(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(Failure, match="DAYBOOK_HOME"), embedded_redis(tmp_path / "file", CACHE):
        pass


def test_an_old_redis_on_the_path_is_passed_over(tmp_path, monkeypatch):
    for name, version in [("redis-server", "6.2.1"), ("valkey-server", "8.0.1")]:
        (tmp_path / name).write_text(f"#!/bin/sh\necho Server v={version}\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert redis_binary(tmp_path) == tmp_path / "valkey-server"
