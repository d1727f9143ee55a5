"""A workspace's files, and what its stages need around them."""

from fairpanel.workspace import paths
from fairpanel.workspace.attempts import record_attempt
from fairpanel.workspace.files import read_json, write_csv, write_json
from fairpanel.workspace.server import stage_environment
from fairpanel.workspace.telemetry import NO_TELEMETRY
from fairpanel.workspace.terminal import progress, report_error
from fairpanel.workspace.terminal_summary import read_page_one

__all__ = [
    "NO_TELEMETRY",
    "paths",
    "progress",
    "read_json",
    "read_page_one",
    "record_attempt",
    "report_error",
    "stage_environment",
    "write_csv",
    "write_json",
]
