"""A real MariaDB server on a socket in a folder of its own, and on a loopback port with TLS."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress

import pymysql
import pytest
import trustme
from pymysql.constants import CLIENT

from tests.harness import wait_for

PASSWORD = "a-secret/password"


class Server:
    def __init__(self, folder):
        self.socket = f"{folder}/socket"
        self.authority, self._certificate = f"{folder}/authority.pem", f"{folder}/server.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self._certificate)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    @property
    def options(self):
        tls = [f"--ssl-cert={self._certificate}", f"--ssl-key={self._certificate}"]
        return [f"--socket={self.socket}", "--bind-address=127.0.0.1", f"--port={self.port}", *tls]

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
        with subprocess.Popen([program, *options, *server.options], **quiet) as process:

            def answers():
                with suppress(pymysql.OperationalError):
                    return os.path.exists(server.socket) and server.run("SELECT 1")  # noqa: PTH110

            try:
                wait_for(answers, 60)
                yield server
            finally:
                process.kill()
