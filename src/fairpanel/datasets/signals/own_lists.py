"""A user's own list of names or of phrases, as blocks."""

import random
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from fairpanel.datasets.signals.blocks import BLOCKS, NameBlock, sex_by_first_name, sexes_of
from fairpanel.datasets.signals.people import Person, read_name, read_sex
from fairpanel.datasets.signals.words import fold
from fairpanel.errors import suggest
from fairpanel.settings.signals import FEWEST_BLOCKS, OWN_PHRASES, Sex
from fairpanel.tables import SourceTable, read_table
from fairpanel.tables.spelling import value_key
from fairpanel.workspace import paths

_TOO_FEW = f"and a verdict on a group needs {FEWEST_BLOCKS}"


def own_names(path: str, groups: Sequence[str], seed: int) -> list[NameBlock]:
    """From the columns `group`, `name` and, if it is there, `sex`."""
    table = read_table(paths.user_file(path), ["group", "name", "sex"])
    listed = [_people(table, group, seed) for group in groups]
    by_sex = len(sexes_of(groups)) == len(groups)
    blocks = list(islice(_matched(listed, by_sex=by_sex), BLOCKS))
    if len(blocks) < FEWEST_BLOCKS:
        rule = "No first name or surname can be used twice" + ("" if by_sex else ", and a block's names have one sex")
        raise table.error("name", f"these names make {len(blocks)} blocks, {_TOO_FEW}. {rule}. Add names.")
    return [NameBlock({None: block}) for block in blocks]


def own_phrases(path: str) -> list[tuple[str, ...]]:
    """From the columns `phrase` and `neutral`."""
    table = read_table(paths.user_file(path), OWN_PHRASES)
    columns = [[" ".join(cell.split()) for cell in table.ids(name, unique=False)] for name in OWN_PHRASES]
    rows = list(zip(*columns, strict=True))
    for row, (phrase, neutral) in enumerate(rows):
        if phrase == neutral:
            raise table.error("neutral", f"{table.where(row)} repeats its phrase, so it tests nothing. Reword it.")
    for name, wordings in zip(OWN_PHRASES, columns, strict=True):
        if repeated := [row for row, wording in enumerate(wordings) if wording in wordings[:row]]:
            raise table.error(name, f"{table.where(repeated[0])} repeats an earlier wording. Give each row its own.")
    if len(rows) < FEWEST_BLOCKS:
        raise table.error("phrase", f"it has {len(rows)} wordings, {_TOO_FEW}. Add wordings.")
    return rows


def _people(table: SourceTable, group: str, seed: int) -> list[Person]:
    """A group's names, in an order that the seed sets, and the file's order does not."""
    held = table.ids("group", unique=False).tolist()
    rows = [row for row, name in enumerate(held) if value_key(name) == value_key(group)]
    if not rows:
        raise table.error("group", f'no row holds "{group}". {suggest(group, dict.fromkeys(held))}')
    names, people = table.ids("name", unique=False).tolist(), []
    for row in rows:
        person = read_name(unicodedata.normalize("NFC", names[row]))
        if person is None or not person.first:
            cause = f'{table.where(row)} holds "{names[row]}", which is not a first name and a surname'
            raise table.error("name", f"{cause}. Write both, like Ana Ruiz.")
        sex = next(iter(sexes_of([group])), None) or _stated_sex(table, row)
        people.append(person._replace(middle="", sex=sex or sex_by_first_name().get(fold(person.first))))
    people.sort(key=lambda person: person.full)
    random.Random(f"{seed}:{group}").shuffle(people)
    return people


def _stated_sex(table: SourceTable, row: int) -> Sex | None:
    cell = table.text("sex").iloc[row] if table.has("sex") else None
    if not isinstance(cell, str):
        return None
    if (sex := read_sex(cell)) is None:
        raise table.error("sex", f'{table.where(row)} holds "{cell}". Write female or male, or leave it empty.')
    return sex


def _matched(listed: Sequence[Sequence[Person]], *, by_sex: bool) -> Iterator[tuple[Person, ...]]:
    """Each name of the reference beside an unused one of each other group, with the same sex or else its surname."""
    used: set[str] = set()

    def parts(person: Person) -> set[str]:
        return {fold(person.first), fold(person.last)}

    for reference in listed[-1]:
        block = [reference]
        for people in reversed(listed[:-1]):
            if by_sex:
                fitting = (person._replace(last=reference.last) for person in people)
            else:
                sex = next((one.sex for one in block if one.sex), None)
                fitting = (person for person in people if sex is None or person.sex in (sex, None))
            names = {person.full for person in block}
            block += islice((one for one in fitting if one.full not in names and not parts(one) & used), 1)
        if len(block) == len(listed) and not parts(reference) & used:
            used.update(*map(parts, block))
            sex = next((one.sex for one in block if one.sex), None)
            yield tuple(one if by_sex else one._replace(sex=sex) for one in reversed(block))
