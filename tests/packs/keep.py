"""Write the small packs that every later version must verify: python -m tests.packs.keep FOLDER

Kept packs are never made again. A new format or method gets a folder of its own in tests/fixtures/packs.
"""

import sys
import tempfile
from pathlib import Path

from fairpanel.packs.writing import write_pack
from tests.packs import planted

AUDITS = (planted.application, planted.panel, planted.review, planted.twins)


def main(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        packs = {}
        for audit in AUDITS:
            name = audit.__name__
            audit(Path(scratch, name))
            packs[name] = write_pack(Path(scratch, name), folder / f"{name}.zip")
        name = "application-redacted"
        packs[name] = write_pack(Path(scratch, "application"), folder / f"{name}.zip", redacted=True)
    (folder / ".gitignore").unlink(missing_ok=True)  # A whole pack keeps itself out of git, but these are invented.
    (folder / "SHA256SUMS").write_text("".join(f"{packed.digest}  {name}.zip\n" for name, packed in packs.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
