"""A real PostgreSQL server on loopback, with a new database for each test."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import psycopg

from curation_app.ports import free_port


class Server:
    def __init__(self, folder, control):
        self.folder, self.control, self.port = folder, control, free_port("127.0.0.1", 0)
        self.user = "postgres" if os.geteuid() == 0 else None

    def run(self, *command):
        subprocess.run(
            [*command, "-D", self.folder], user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -c fsync=off -c timezone=Asia/Tokyo"
        self.run(self.control, "start", "-o", options, "-l", f"{self.folder}/log")

    def crash(self):
        self.run(self.control, "stop", "-m", "immediate")

    @contextmanager
    def database(self):
        name, address = f"test_{uuid.uuid4().hex}", f"postgresql://test@127.0.0.1:{self.port}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        yield f"{address}/{name}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_postgresql(initdb, control):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, control)
        if server.user:
            shutil.chown(folder, server.user)
        server.run(initdb, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
        server.start()
        yield server
        server.crash()
