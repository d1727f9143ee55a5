"""Fuzz `fairpanel verify` with damaged zip files, JSON and Parquet. It needs `pip install atheris`.

python -m fuzz.packs -max_total_time=120 -rss_limit_mb=1500 -timeout=30
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fairpanel.packs", "fairpanel.workspace.contracts"]):
    from fairpanel.packs import verification  # noqa: F401

from tests.packs.mutating import check_verify, write_damaged


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pack.zip"

        def verify_one(data: bytes) -> None:
            given = atheris.FuzzedDataProvider(data)
            write_damaged(path, lambda count: given.ConsumeIntInRange(0, max(count, 1) - 1))
            check_verify(path)

        atheris.Setup([sys.argv[0], "-len_control=0", "-max_len=64", *sys.argv[1:]], verify_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
