"""One Prefect server for a workspace, shared by every process that wants it.

A process takes a lease by writing its id in a folder. A keeper, in a process of its own, starts
the server, and stops it when every leaseholder has ended. A stage leases in the name of the `dvc`
process above it, so that all the stages of a bare `dvc repro` share one server and leave none behind.
"""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from fairpanel.errors import RunError
from fairpanel.workspace.files import private_folder, write_text
from fairpanel.workspace.paths import state_folder
from fairpanel.workspace.server_access import opening_page, own_origins
from fairpanel.workspace.stopping import dvc_above
from fairpanel.workspace.telemetry import NO_TELEMETRY

_SERVER_SETTINGS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # takes seconds, and no stage uses a block
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",  # would still import every integration, Dask included
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",  # a library of the server's would rewrite itself to check its own types
}
# A server that a stage starts needs no work pools or automations. Its scheduler stays on, since a schedule may use it.
_ONLY_RECORDING = {
    f"PREFECT_SERVER_SERVICES_{service}_ENABLED": "false"
    for service in (
        *("CANCELLATION_CLEANUP", "CLEANUP_RECONCILER", "FOREMAN", "LATE_RUNS"),
        *("PAUSE_EXPIRATIONS", "REPOSSESSOR", "TRIGGERS"),
    )
}
# Start-up makes millions of objects that live on. Searching them for garbage, then and at exit, takes seconds.
_UVICORN = """
import atexit, gc, sys
gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
import uvicorn
from fairpanel.workspace.server_access import guarded
port = int(sys.argv[1])
def app():
    from prefect.server.api.server import create_app
    return guarded(create_app(), port)
uvicorn.run(app, factory=True, host="127.0.0.1", port=port, log_level="warning")
"""
_START_SECONDS = 300
_FLUSH_SECONDS = 2.5  # lets the server write the last task records before it stops


def own_api_url() -> str | None:
    """The user's own Prefect server, from the environment or their Prefect profile."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    home = Path(os.environ.get("PREFECT_HOME") or Path.home() / ".prefect")
    with suppress(OSError, tomllib.TOMLDecodeError):
        found = tomllib.loads(Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").read_text())
        profile = found.get("profiles", {}).get(os.environ.get("PREFECT_PROFILE") or found.get("active"), {})
        return str(profile["PREFECT_API_URL"]) if profile.get("PREFECT_API_URL") else None
    return None


def stage_environment(port: int | None = None) -> dict[str, str]:
    """The variables that point Prefect at the user's own server, or else at the workspace's, once it is up.

    `fairpanel ui` names a port, and a server that it starts has all of Prefect's services.
    """
    if url := own_api_url():
        return {"PREFECT_API_URL": url}
    folder, deadline = _folder(), time.monotonic() + _START_SECONDS
    port = _lease(folder, port)
    while _is_running(folder / "keeper") and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return _client_environment(folder, port)
        time.sleep(0.1)
    raise RunError(
        f"The Prefect server did not start. See {folder / 'server.log'}, or set PREFECT_API_URL to your own server."
    )


def workspace_server_variables() -> tuple[str, ...]:
    """The variables that lead this process to the workspace's server. There are none if it uses the user's own."""
    is_ours = os.environ.get("PREFECT_HOME") == str(_folder())
    return ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME") if is_ours else ()


def sign_in_files() -> tuple[Path, Path]:
    """The page that opens the UI of the running server, and the file of its password. Each start makes both anew."""
    return _folder() / "open.html", _folder() / "password"


def wait_for_idle_server() -> None:
    """Return once the workspace's server and its keeper have ended, or at once if someone still uses them."""
    folder = _folder()
    while _is_running(folder / "keeper") and not any(map(_is_running, (folder / "leases").glob("*"))):
        time.sleep(0.1)


def server_processes() -> set[psutil.Process]:
    """The keeper and the server, if they run."""
    record = _folder() / "keeper"
    with suppress(OSError, psutil.Error):
        if _is_running(record):
            keeper = psutil.Process(int(record.read_text().split()[0]))
            return {keeper, *keeper.children(recursive=True)}
    return set()


def _lease(folder: Path, port: int | None) -> int:
    private_folder(folder)
    (folder / "leases").mkdir(exist_ok=True)
    holder = dvc_above() or psutil.Process()
    with FileLock(folder / "leases.lock"):
        (folder / "leases" / str(holder.pid)).write_text(str(holder.create_time()))
        if not (_is_running(folder / "keeper") and (folder / "port").exists()):
            (folder / "port").write_text(str(free := _free_port(port)))
            write_text(password := f"fairpanel:{secrets.token_urlsafe()}", folder / "password")
            write_text(opening_page(free, password), folder / "open.html")
            with (folder / "server.log").open("w") as log:
                command = [sys.executable, "-c", f"from {__name__} import _keep; _keep(only_recording={port is None})"]
                keeper = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, cwd=folder
                )
            (folder / "keeper").write_text(f"{keeper.pid} {psutil.Process(keeper.pid).create_time()}")
        return int((folder / "port").read_text())


def _client_environment(folder: Path, port: int) -> dict[str, str]:
    """A company proxy must not come between a stage and this server."""
    bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), f"127.0.0.1:{port}"]))
    return {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": (folder / "password").read_text(),
        "PREFECT_HOME": str(folder),
        "NO_PROXY": bypass,
        "no_proxy": bypass,
    }


def _folder() -> Path:
    return state_folder().resolve() / "prefect"


def _free_port(wanted: int | None) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", wanted or 0))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_running(record: Path) -> bool:
    """A record holds a start time, after a process id unless the file is named by it. Ids get reused."""
    try:
        pid, started = [record.name, *record.read_text().split()][-2:]
        process = psutil.Process(int(pid))
        return abs(process.create_time() - float(started)) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, ValueError, psutil.Error):
        return False


def _is_wanted(folder: Path) -> bool:
    leases = list((folder / "leases").glob("*"))
    ended = [lease for lease in leases if not _is_running(lease)]
    for lease in ended:
        lease.unlink(missing_ok=True)
    return len(ended) < len(leases)


def _keep(*, only_recording: bool) -> None:
    folder = Path.cwd()
    port = (folder / "port").read_text()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= NO_TELEMETRY | _SERVER_SETTINGS | _client_environment(folder, int(port))
    environment |= {
        "PREFECT_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_API_AUTH_STRING": environment["PREFECT_API_AUTH_STRING"],
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": ",".join(own_origins(int(port))),
    }
    if only_recording:
        environment |= _ONLY_RECORDING
    server = subprocess.Popen([sys.executable, "-c", _UVICORN, port], env=environment, umask=0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        last_wanted = time.monotonic()
        while server.poll() is None and folder.exists():
            time.sleep(0.25)
            with suppress(Timeout), FileLock(folder / "leases.lock", timeout=1):
                if _is_wanted(folder):
                    last_wanted = time.monotonic()
                elif time.monotonic() - last_wanted > _FLUSH_SECONDS:
                    _stop(server)  # under the lock, so that no one leases a server that is stopping
                    (folder / "port").unlink(missing_ok=True)  # The keeper's record stays, for a run to wait on.
    finally:
        _stop(server)


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(timeout=20)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
