"""Write the small packs that every later version must verify: python -m tests.packs.keep FOLDER

Packs that were released are never made again. A new format or method gets a new folder beside them.
"""

import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from fairpanel.packs.writing import write_pack
from tests.packs.making import audit_log, loan_log, panel_params, talker, write_applicants
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, chat_server(talker) as server:
        workspace, log = make_workspace(Path(scratch) / "workspace"), Path(scratch) / "log"
        write_applicants(workspace.path)
        YAML().dump(panel_params(server.url), workspace.path / "params.yaml")
        workspace.fairpanel("run")
        audit_log(loan_log(denied=0.4)).save(log)
        packs = {
            "panel.zip": write_pack(workspace.path, folder / "panel.zip"),
            "panel-redacted.zip": write_pack(workspace.path, folder / "panel-redacted.zip", redacted=True),
            "log.zip": write_pack(log, folder / "log.zip"),
        }
    (folder / "SHA256SUMS").write_text("".join(f"{packed.digest}  {name}\n" for name, packed in packs.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
