"""A real PostgreSQL server on loopback, in a folder of its own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "pg-secret-7Hq2"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("PostgreSQL's server is not installed (Debian's package: postgresql)")
    return Path(found).resolve().parent


@contextmanager
def postgres_server():
    """Gives the address of its `postgres` database. It refuses to run as root, so root runs it as nobody."""
    programs, port = _programs(), free_port()
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL, timeout=300)

        run("initdb", "--username=audit", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://audit:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def new_database(server):
    """The address of an empty database."""
    import psycopg

    name = f"store_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True, connect_timeout=60) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
    return f"{server.rpartition('/')[0]}/{name}"


def dump_database(address):
    """Plain SQL that any client can run: rows are inserts, and no line is a command of psql's own."""
    command = [_programs() / "pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=100", address]
    dump = subprocess.run(command, check=True, capture_output=True, text=True, timeout=300).stdout
    return re.sub(r"(?m)^\\(un)?restrict \w+\n", "", dump)
