"""Import a large library without the parts that a stage never uses."""

import sys
from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import Any


class _Postponed(ModuleType):
    """Stands for a module, and imports it when one of its names is first used."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_lightly(library: str, *, without: Collection[str], later: Collection[str]) -> None:
    """The library finds its optional packages in `without` missing, and those in `later` load when it uses them.

    Afterwards, any other code imports all of them as usual.
    """
    stand_ins: dict[str, Any] = dict.fromkeys(without) | {name: _Postponed(name) for name in later}
    for name, stand_in in stand_ins.items():
        sys.modules.setdefault(name, stand_in)
    try:
        import_module(library)
    finally:
        for name, stand_in in stand_ins.items():
            if name in sys.modules and sys.modules[name] is stand_in:
                del sys.modules[name]
