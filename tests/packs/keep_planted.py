"""Write the packs that fill every list and meet every rule of the gate: python -m tests.packs.keep_planted FOLDER

Packs that were released are never made again. Each release gets a folder of its own in tests/fixtures/packs.
"""

import hashlib
import sys
import tempfile
from pathlib import Path

from fairpanel.packs.writing import write_pack
from tests.packs import planted

AUDITS = {
    "amounts": planted.amounts,
    "application": planted.application,
    "application-mended": planted.application_mended,
    "looks": planted.looks,
    "review": planted.review,
    "review-moved": planted.review_moved,
    "seats": planted.seats,
}


def keep_pack(name, folder):
    with tempfile.TemporaryDirectory() as scratch:
        AUDITS[name](Path(scratch, name))
        write_pack(Path(scratch, name), folder / f"{name}.zip")


def write_sums(folder):
    lines = [f"{hashlib.sha256(pack.read_bytes()).hexdigest()}  {pack.name}\n" for pack in sorted(folder.glob("*.zip"))]
    (folder / "SHA256SUMS").write_text("".join(lines))


def main(folder):
    folder.mkdir(parents=True)
    for name in AUDITS:
        keep_pack(name, folder)
    write_sums(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
