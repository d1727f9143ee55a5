"""The log of what an application prints. It keeps the newest part, so that printing cannot fill the disk."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fairpanel.errors import RunError, file_errors
from fairpanel.models.providers.credentials import hide
from fairpanel.workspace.files import PRIVATE, private_folder

MAX_BYTES = 10_000_000
_BLOCK = 2**16
_SECONDS_TO_DRAIN = 2
_AS_IT_IS = "surrogateescape"


class Output:
    """Workers write to the descriptor `pipe`, and a thread copies that to the file."""

    def __init__(self, path: Path, secrets: Sequence[str], *, is_shared: bool) -> None:
        """Other processes add to a shared log too, so it is not emptied."""
        with file_errors(RunError, "Check that you may write there.", path):
            private_folder(path.parent)
            path.touch(PRIVATE)
            self._log = path.open("a+b", buffering=0)
            if not is_shared:
                self._log.truncate(0)
        self._secrets = secrets
        self._printed, self.pipe = os.pipe()
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A process that the application left behind may hold the pipe open, so this does not wait for long."""
        os.close(self.pipe)
        self._thread.join(_SECONDS_TO_DRAIN)

    def _copy(self) -> None:
        with self._log, os.fdopen(self._printed, "rb", buffering=0) as printed:
            while block := printed.read(_BLOCK):
                with suppress(OSError):  # A full disk must not leave the application waiting to print.
                    self._add(hide(block.decode(errors=_AS_IT_IS), self._secrets).encode(errors=_AS_IT_IS))

    def _add(self, block: bytes) -> None:
        if self._log.seek(0, os.SEEK_END) + len(block) > MAX_BYTES:
            self._log.seek(-MAX_BYTES // 2, os.SEEK_END)
            note = f"[Earlier output was dropped: this log keeps {MAX_BYTES / 1e6:g} MB at most.]\n"
            block = note.encode() + self._log.read() + block
            self._log.truncate(0)
        self._log.write(block)
