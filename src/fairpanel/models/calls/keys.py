"""A call's key: all that could change the reply, and no credential or transport setting."""

import ast
import hashlib
import importlib.util
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, RunError, file_errors
from fairpanel.models.interface import Call
from fairpanel.models.providers.forwarding import identity_of
from fairpanel.models.wires import WIRES
from fairpanel.settings.addresses import with_values
from fairpanel.settings.models import GENERATION, LOADING, ModelSettings
from fairpanel.settings.plugins import search_workspace
from fairpanel.settings.providers import PLUGINS
from fairpanel.workspace import paths
from fairpanel.workspace.files import file_digest, read_json, write_json
from fairpanel.workspace.identity.imports import imported_files

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str).encode


class Keys:
    """Makes the keys of one agent's calls. It loads no model and reads no secret."""

    def __init__(self, agent: str, entry: ModelSettings, replicate: str) -> None:
        identity = _identity(agent, entry)
        self.imports = imported_files(entry.model) if entry.provider == "python" else []
        """The user's other modules that a function runs on."""
        self._former = identity, agent, replicate
        imports = {"imports": [_code_digest(file) for file in self.imports]} if self.imports else {}
        self._identity = _canonical([identity | imports, agent, replicate])
        self._own = {name: value for name in GENERATION if (value := getattr(entry, name)) is not None}
        if entry.probability == "logprobs":
            self._own["logprobs"] = True

    def settings(self, call: Call) -> Mapping[str, Any]:
        """The request's settings over the agent's. A seed moves with the sample, or all samples would be one."""
        if call.request.forwarded:
            return call.request.settings
        if not call.request.settings and not call.sample:
            return self._own
        settings = {**self._own, **call.request.settings}
        for name in settings.keys() & {"temperature", "top_p", "min_p"}:
            settings[name] = float(settings[name])
        if "seed" in settings:
            settings["seed"] += call.sample
        return settings

    def key(self, call: Call) -> str:
        return self._key(self._identity, call)

    def former_key(self, call: Call, secrets: Mapping[str, str]) -> str:
        """The key that releases gave this call: with no imports, and with these secrets in `extra_body`."""
        identity, *rest = self._former
        body = {"body": with_values(identity.get("body", {}), secrets)} if secrets else {}
        return self._key(_canonical([identity | body, *rest]), call)

    def _key(self, identity: str, call: Call) -> str:
        request = call.request
        case = None if request.case is None else dict(request.case)
        sent = identity_of(request.forwarded) if request.forwarded else request.messages
        is_one_for_all = request.forwarded and not WIRES[request.forwarded.wire].is_chat  # Nothing is drawn at random.
        draw = () if is_one_for_all else (call.case_id, call.round, call.sample)
        asked = [sent, request.options, self.settings(call), case, *draw]
        if request.schema is not None:
            asked.append(json.dumps(dict(request.schema)))  # Unsorted: a model writes the properties in their order.
        return hashlib.sha256((identity + _canonical(asked)).encode()).hexdigest()


def _identity(agent: str, entry: ModelSettings) -> dict[str, Any]:
    identity: dict[str, Any] = {"provider": entry.provider, "model": entry.model}
    if entry.address:
        identity["endpoint"] = entry.endpoint
    if entry.extra_body:
        identity["body"] = entry.extra_body
    if entry.reply:
        identity["reply"] = entry.reply.model_dump()
    for name in LOADING:
        if value := getattr(entry, name):
            identity[name] = value
    if entry.provider in PLUGINS:
        identity["source"] = _source_digest(agent, entry.model)
    if digest := weights_digest(entry):
        identity["model"] = digest
    return identity


def _source_digest(agent: str, plugin: str) -> str:
    """A hash of the plugin's module without its comments and layout: an edited system is another system."""
    search_workspace()
    try:
        spec = importlib.util.find_spec(plugin.partition(":")[0])
        if spec is None or spec.origin is None:
            raise ImportError("there is no such module")
        source = Path(spec.origin).read_bytes()
        if spec.origin.endswith(".py"):
            source = ast.unparse(ast.parse(source)).encode()
    except Exception as error:
        raise InputError(
            f'params.yaml, models.{agent}.model: "{plugin}" could not be read ({error}). '
            "Put the module in the workspace or install it, and check the name."
        ) from None
    return hashlib.sha256(source).hexdigest()


def _code_digest(file: Path) -> str:
    """Without comments and layout, if the file is Python that can be parsed."""
    try:
        return hashlib.sha256(ast.unparse(ast.parse(file.read_bytes())).encode()).hexdigest()
    except (SyntaxError, ValueError):
        return file_digest(file)


def weights_digest(entry: ModelSettings) -> str | None:
    """A hash of the files of a local model that is a folder, wherever it lies. None for any other model."""
    if entry.provider != "local" or not (folder := paths.user_file(entry.model)).is_dir():
        return None
    with file_errors(InputError, "Check the model's folder."):
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
        stamps = [[path.name, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns] for path in files]
        memo = paths.state_folder() / "weights" / f"{hashlib.sha256(bytes(folder.resolve())).hexdigest()}.json"
        with suppress(InputError):
            if (known := read_json(memo)).get("stamps") == stamps:
                return str(known["digest"])
        digest = hashlib.sha256(_canonical([[path.name, file_digest(path)] for path in files]).encode()).hexdigest()
    with suppress(RunError):  # The memo only saves time.
        write_json({"format": 1, "stamps": stamps, "digest": digest}, memo)
    return digest
