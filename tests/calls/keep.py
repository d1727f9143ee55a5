"""Keep a PostgreSQL store that a release filled: python -m tests.calls.keep WORKSPACES FOLDER

WORKSPACES is the folder that `tests.pipeline.keep` wrote. Its panel and its application ask every call again into one
empty database, at the addresses that they were made with, so those workspaces can replay the dump. The release's SQLite
stores are the calls.sqlite inside them.
"""

import gzip
import runpy
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.packs.making import talker
from tests.support.kept import forget_turns, unpack_workspace
from tests.support.postgres import dump_database, new_database, postgres_server
from tests.support.server import Response, chat_server


def ask_again(workspace, answer, address):
    forget_turns(workspace)
    (workspace.path / "calls.sqlite").unlink()
    workspace.edit_params(calls={"store_env": "CALL_STORE"})
    workspace.env["CALL_STORE"] = address
    (url,) = {entry["base_url"] for entry in workspace.params()["models"].values() if "base_url" in entry}
    with chat_server(answer, port=urlsplit(url).port):
        workspace.repro("deliberate")


def main(workspaces, folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, postgres_server() as server:
        address = new_database(server)
        ask_again(unpack_workspace(workspaces / "audit.zip", Path(scratch, "audit")), talker, address)
        application = unpack_workspace(workspaces / "application.zip", Path(scratch, "application"))
        model = runpy.run_path(str(application.path / "scripted_model.py"))["with_planted_bias"]
        ask_again(application, lambda body: Response(model(body)), address)
        (folder / "postgres.sql.gz").write_bytes(gzip.compress(dump_database(address).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
