"""A real MariaDB server on a socket in a folder of its own."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress

import pymysql
import pytest
from pymysql.constants import CLIENT

from tests.harness import wait_for

PASSWORD = "a-secret/password"


class Server:
    def __init__(self, folder):
        self.socket = f"{folder}/socket"

    def url(self, user="reader", password=PASSWORD, database="shop"):
        return (
            f"mariadb://{user}:{password.replace('/', '%2F')}@localhost/{database}?unix_socket={self.socket}"
        )

    def run(self, sql):
        options = {"user": "root", "autocommit": True, "client_flag": CLIENT.MULTI_STATEMENTS}
        with closing(pymysql.connect(unix_socket=self.socket, ssl_disabled=True, **options)) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            rows = list(cursor.fetchall())
            while cursor.nextset():
                pass
            return rows


@contextmanager
def running():
    path = f"{os.environ['PATH']}:/usr/sbin"
    program, install = (shutil.which(name, path=path) for name in ("mariadbd", "mariadb-install-db"))
    if not (program and install):
        pytest.skip("MariaDB is not installed. .ci/run installs Debian's mariadb-server.")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=4M", "--innodb-flush-method=nosync"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        first = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *options, *first], check=True, **quiet)
        server = Server(folder)
        with subprocess.Popen(
            [program, *options, f"--socket={server.socket}", "--skip-networking"], **quiet
        ) as process:

            def answers():
                with suppress(pymysql.OperationalError):
                    return os.path.exists(server.socket) and server.run("SELECT 1")  # noqa: PTH110

            try:
                wait_for(answers, 60)
                yield server
            finally:
                process.kill()
