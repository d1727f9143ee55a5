"""Real workspaces, driven through the commands that a user types."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from fairpanel.workspace.template import create_workspace

PATIENCE = 600
"""Seconds. Enough for a whole run on a busy machine."""


def wait_for(look, process=None, pause=0.05):
    """What `look` gives once that is true. It fails if the process ends first."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert process is None or process.poll() is None, process.communicate(timeout=PATIENCE)
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return found


@dataclass
class Workspace:
    path: Path
    env: dict = field(default_factory=dict)
    """Laid over the environment of every command. None removes a variable."""

    def environment(self):
        merged = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | self.env
        return {name: value for name, value in merged.items() if value is not None}

    @contextmanager
    def start(self, *command, **options):
        """The running command. Whatever is left of it when the block ends is killed."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        given = {"cwd": self.path, "env": self.environment(), "start_new_session": True, **streams, **options}
        with subprocess.Popen(list(map(str, command)), **given) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, check=True):
        with self.start(*command) as process:
            output, errors = process.communicate(timeout=PATIENCE)
        assert not check or process.returncode == 0, f"{command} gave {process.returncode}:\n{output}\n{errors}"
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def fairpanel(self, *words, check=True):
        return self.run("fairpanel", *words, check=check)

    def repro(self, *words):
        """The stages that `dvc repro` ran."""
        return re.findall(r"Running stage '(.+?)'", self.run("dvc", "repro", *words).stdout)

    def params(self):
        return YAML(typ="safe", pure=True).load(self.path / "params.yaml")

    def edit_params(self, changes=None, /, **top_level):
        """Set keys such as {"audit.tolerance": 0.2}. None removes a key."""
        yaml = YAML(typ="safe", pure=True)
        params = self.params()
        for key, value in ((changes or {}) | top_level).items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section.setdefault(parent, {})
            if value is None:
                section.pop(last, None)
            else:
                section[last] = value
        yaml.sort_base_mapping_type_on_output = False
        yaml.dump(params, self.path / "params.yaml")

    def json(self, name):
        return json.loads((self.path / name).read_text())

    def table(self, name):
        return pd.read_parquet(self.path / name)


def make_workspace(path, preset="local"):
    """Ask for the `prefect_server` fixture too, or each command starts a server of its own."""
    create_workspace(path, preset)
    return Workspace(path)
