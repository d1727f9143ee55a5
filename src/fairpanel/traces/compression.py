"""Unpack a file or a Collector's batch. Its first bytes say how it was compressed, whatever it is named."""

import io
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from fairpanel.errors import InputError

MAX_RATIO = 1000
ANY_RATIO_UP_TO = 200_000_000
"""Beyond this many bytes, a file may unpack to `MAX_RATIO` times its size. Traces unpack to some tens of times."""
_CODECS = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # as pzstd begins
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\x04\x22\x4d\x18": "lz4",
}
_PIECE = 2**20


@dataclass
class Allowance:
    """How much one file has unpacked to so far."""

    source: str
    unpacked: int = 0

    def spend(self, unpacked: int, packed_so_far: int) -> None:
        self.unpacked += unpacked
        if self.unpacked > ANY_RATIO_UP_TO + MAX_RATIO * packed_so_far:
            raise InputError(
                f"{self.source}: it unpacks to over {MAX_RATIO:,} times its size, the limit, as real traces do not. "
                "If you trust it, export it again without compression."
            )


def codec_of(start: bytes) -> str | None:
    return next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)


def unpacking(file: IO[bytes], codec: str) -> io.BufferedReader:
    return io.BufferedReader(pa.CompressedInputStream(file, codec))


def measure(file: IO[bytes], codec: str, allowance: Allowance) -> None:
    """Unpack a file and keep nothing, which finds one past the limit far sooner than parsing it would."""
    with unpacking(file, codec) as content:
        while piece := content.read(_PIECE):
            allowance.spend(len(piece), file.tell())
