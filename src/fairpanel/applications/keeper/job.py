"""What a keeper is told when it starts."""

from typing import NamedTuple


class Job(NamedTuple):
    command: list[str]
    url: str | None
    """Where a service takes its cases. None: the command takes them as lines, as `child.py` does."""
    folder: str
    environment: dict[str, str]
    roots: list[str]
    list_of_writes: str
    """The file in which the hooks name each file under `roots` that is written."""
    mark: str
    """A random text in the environment of the application's processes, by which they can be found."""
    proxy_port: int
    allowed: list[tuple[str, int | None]]
    """Hosts or paths of sockets, each with a port or with None for any."""
    forbidden: list[tuple[str, int | None]]
    """The models' own addresses, which `allowed` does not open."""
    seconds_to_start: float
    largest_result: int
    """In bytes."""
    asks_kernel: bool
