import sys

import pytest

from fairpanel.stages.tasks.imports import import_lightly

LIBRARY = """
import heavy_part
try:
    import optional_part
except ImportError:
    optional_part = None
"""


@pytest.fixture
def modules(tmp_path, monkeypatch):
    sources = {"large_library": LIBRARY, "heavy_part": "VALUE = 7", "optional_part": "VALUE = 8"}
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in sources:
        sys.modules.pop(name, None)


def import_library():
    import_lightly("large_library", without=["optional_part"], later=["heavy_part"])
    return sys.modules["large_library"]


def test_a_postponed_part_loads_when_it_is_used_and_an_omitted_one_can_still_be_imported(modules):
    library = import_library()
    assert library.optional_part is None
    assert not {"heavy_part", "optional_part"} & sys.modules.keys()
    assert library.heavy_part.VALUE == 7
    assert __import__("optional_part").VALUE == 8


def test_a_postponed_part_that_the_library_needs_at_once_is_loaded(modules):
    (modules / "large_library.py").write_text("from heavy_part import VALUE")
    assert import_library().VALUE == 7


def test_parts_that_are_loaded_already_stay(modules):
    parts = __import__("heavy_part"), __import__("optional_part")
    library = import_library()
    assert (library.heavy_part, library.optional_part) == parts
    assert (sys.modules["heavy_part"], sys.modules["optional_part"]) == parts
