"""A workspace's files, and what its stages need around them."""

from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json
from fairpanel.workspace.stage import stage_environment
from fairpanel.workspace.terminal import progress, report_error

__all__ = ["paths", "progress", "read_json", "report_error", "stage_environment", "write_json"]
