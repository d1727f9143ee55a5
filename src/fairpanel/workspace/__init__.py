"""A workspace's files, and what its stages need around them."""

from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json
from fairpanel.workspace.terminal import progress

__all__ = ["paths", "progress", "read_json", "write_json"]
