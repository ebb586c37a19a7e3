"""Looking at the servers that these tests start."""

import time

from jobs.embedded.supervisor import SERVER_LOCK, SUPERVISOR_LOCK, is_held


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def server_pid(folder):
    wait_until((folder / SERVER_LOCK).read_text)
    return int((folder / SERVER_LOCK).read_text())


def has_stopped(folder):
    return not is_held(folder / SERVER_LOCK) and not is_held(folder / SUPERVISOR_LOCK)
