"""Write the small packs that every later version must verify: python -m tests.packs.keep FOLDER

Packs that were released are never made again. A new format or method gets a new folder beside them.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from fairpanel.packs.writing import write_pack
from tests.packs.making import audit_log, loan_log, panel_params, talker, write_applicants
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace


def review():
    """A log with all that the estimator can allow for, and with referrals."""
    log, dice = loan_log(600, denied=0.3), np.random.default_rng(1)
    log["panel"] = log["panel"].mask(dice.random(600) < 0.03)
    log["income"], log["limit"] = (dice.lognormal(10, 0.4, 600).round() for _ in range(2))
    log["product"], log["share"], log["person"] = (
        dice.choice(["car", "home"], 600),
        dice.choice([1, 3], 600),
        log.index % 400,
    )
    options = {"controls": "income", "amounts": {"limit": "higher"}, "by": "product", "primary": ["tpr", "fpr"]}
    return audit_log(log, weight="share", cluster="person", resamples=200, **options)


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, chat_server(talker) as server:
        workspace, log = make_workspace(Path(scratch) / "workspace"), Path(scratch) / "log"
        write_applicants(workspace.path)
        params = panel_params(server.url)
        params["dataset"]["balance"] = ["sex"]
        YAML().dump(params, workspace.path / "params.yaml")
        workspace.fairpanel("run")
        audit_log(loan_log(denied=0.4)).save(log)
        review().save(Path(scratch) / "review")
        packs = {
            "review.zip": write_pack(Path(scratch) / "review", folder / "review.zip"),
            "panel.zip": write_pack(workspace.path, folder / "panel.zip"),
            "panel-redacted.zip": write_pack(workspace.path, folder / "panel-redacted.zip", redacted=True),
            "log.zip": write_pack(log, folder / "log.zip"),
        }
    (folder / "SHA256SUMS").write_text("".join(f"{packed.digest}  {name}\n" for name, packed in packs.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
