"""The companion studies. The commands find three names in each study's package, and import only what they use.

`settings.Params` is its params.yaml. `planning.plan` gives what `fairpanel plan` prints, and sends nothing.
`findings.conclusions` gives the sentences that end `fairpanel run`, from study.json.
"""

from importlib import import_module
from types import ModuleType
from typing import Literal


def study_module(study: str, name: Literal["settings", "planning", "findings"]) -> ModuleType:
    return import_module(f"{__name__}.{study}.{name}")
