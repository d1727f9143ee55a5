"""From an application's entry in params.yaml to what one of its keepers is to run."""

import secrets
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

from fairpanel.applications.environment import filled, worker_environment
from fairpanel.applications.keeper.job import Job
from fairpanel.applications.proxy import Line
from fairpanel.errors import InputError
from fairpanel.models.providers.connection import LARGEST_BODY
from fairpanel.settings.applications import host_and_port
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.identity.files import folder_of, roots_of
from fairpanel.workspace.identity.written import list_of_writes
from fairpanel.workspace.programs import find_program

ASKS_KERNEL = True
_CHILD = Path(__file__).with_name("keeper") / "child.py"


def job_of(params: BaseParams, name: str, line: Line) -> Job:
    entry, folder = params.models[name], folder_of(params, name)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    environment = worker_environment(params, name, line, port)
    # Not resolved: a virtual environment's interpreter is a link, and finds its packages by where the link lies.
    python = str(paths.user_file(entry.python).absolute()) if entry.python else sys.executable
    program, *words = [filled(word, line, port) for word in entry.command or ()] or [python, str(_CHILD), entry.model]
    if not (found := find_program(program, folder, environment.get("PATH"))):
        raise InputError(
            f"params.yaml, models.{name}.{'command' if entry.command else 'python'}: {program} could not be run, "
            f"since there is no such program. Give its path{' from the folder' if entry.command else ''}."
        )
    return Job(
        command=[found, *words],
        url=entry.url and filled(entry.url, line, port),
        folder=str(folder),
        environment=environment,
        roots=[str(root) for root in roots_of(params, name)],
        list_of_writes=str(list_of_writes(name).absolute()),
        mark=secrets.token_hex(16),
        proxy_port=urlsplit(line.url).port or 0,
        allowed=[host_and_port(host) for host in entry.allow_hosts],
        forbidden=[] if entry.allow_bypass else model_addresses(params, name),
        seconds_to_start=entry.timeout,
        largest_result=LARGEST_BODY,
        asks_kernel=ASKS_KERNEL,
    )


def model_addresses(params: BaseParams, name: str) -> list[tuple[str, int | None]]:
    entries = [params.models[through] for through in params.models[name].through_entries]
    addresses = [urlsplit(entry.endpoint) for entry in entries if entry.address]
    return [(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)) for parts in addresses]
