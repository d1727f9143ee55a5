"""Files that Arrow owns. Its threads let go of a Python object in their own time, which aborts an ending process."""

import io
import os
from pathlib import Path
from typing import IO

import pyarrow as pa


def on_disk(path: Path | str) -> pa.NativeFile:
    return pa.OSFile(os.fsencode(path))


def in_memory(content: bytes | memoryview) -> pa.NativeFile:
    copy = pa.BufferOutputStream()
    copy.write(content)
    return pa.BufferReader(copy.getvalue())


def reopened(file: IO[bytes]) -> pa.NativeFile:
    return in_memory(file.getbuffer()) if isinstance(file, io.BytesIO) else on_disk(file.name)
