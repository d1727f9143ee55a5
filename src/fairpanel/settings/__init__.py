"""params.yaml as typed, checked records."""

from fairpanel.settings.loading import load_params
from fairpanel.settings.params import BaseParams, Params

__all__ = ["BaseParams", "Params", "load_params"]
