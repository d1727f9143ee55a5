"""Put a command's files where the user asked, and never over one that is someone else's work.

A command writes into a draft folder. Its files then take their places together, and a receipt beside them keeps their
hashes, by which the same command later knows which files are still as it left them.
"""

import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median_low

from fairpanel.errors import InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import FORMAT, PRIVATE, file_digest, read_json, write_json, writing_to
from fairpanel.workspace.git import ignore, keep_out_of_git, warn_if_tracked

_WITHOUT_CASES = (*(form.name for form in paths.REPORT_FORMS), "settings.yaml")
_SECONDS_TO_WRITE = 300


@contextmanager
def output_folder(
    folder: Path, command: str, *, force: bool, inputs: Collection[Path] = (), earlier: Iterable[Path] = ()
) -> Iterator[Path]:
    """A draft folder, whose files replace those that the command last wrote in `folder`.

    `earlier` are the command's files there, should the folder have no receipt. Even `force` replaces none of `inputs`.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder.")
    receipt = _receipt(folder, command)
    with _draft(folder) as draft:
        yield draft
        ours = _ours(receipt, earlier)
        written = _hashes(draft)
        _check(folder, written, ours, force=force, inputs=inputs)
        ignore(folder, [*written, receipt.name])
        warn_if_tracked(folder, [name for name in written if name not in _WITHOUT_CASES])
        # Should the rest be cut short, no report is left beside the figures of another audit.
        for name in sorted({*ours, *written}):
            (folder / name).unlink(missing_ok=True)
        _move(draft, folder, written, receipt)


def refuse_if_occupied(
    folder: Path, command: str, names: Collection[str], *, inputs: Collection[Path], earlier: Iterable[Path]
) -> None:
    """Refuse before a long computation what `output_folder` would refuse after it, for files that are sure to come."""
    if not folder.is_dir():
        return
    with writing_to(folder):
        ours = {name: digest for name, digest in _ours(_receipt(folder, command), earlier).items() if name in names}
        _check(folder, dict.fromkeys(names, ""), ours, force=False, inputs=inputs)


@contextmanager
def output_file(path: Path, *, force: bool, is_record: bool = False, private: bool = True) -> Iterator[Path]:
    """A draft of the file. A record, such as a pack, has no receipt, so only its own bytes may replace it."""
    receipt = _receipt(path.parent, path.name)
    with _draft(path.parent) as draft:
        (draft / path.name).touch(PRIVATE if private else 0o666)
        yield draft / path.name
        written = _hashes(draft)
        _check(path.parent, written, _ours(receipt), force=force)
        if private:
            keep_out_of_git(path)
        _move(draft, path.parent, written, None if is_record else receipt)


def files_with_receipts(folder: Path) -> list[Path]:
    """What commands have written in this folder."""
    return [folder / name for receipt in folder.glob(_receipt(Path(), "*").name) for name in _read_receipt(receipt)]


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fairpanel-", dir=folder) as scratch:
            Path(scratch, ".gitignore").write_text("*\n")  # A command that is killed leaves this folder behind.
            (draft := Path(scratch, "draft")).mkdir()
            yield draft


def _check(
    folder: Path, written: Mapping[str, str], ours: Mapping[str, str], *, force: bool, inputs: Collection[Path] = ()
) -> None:
    present = [name for name in sorted({*written, *ours}) if (folder / name).exists()]
    sources = {source.resolve() for source in inputs}
    for path in (folder / name for name in present):
        if path.resolve() in sources:
            raise InputError(f"{path}: this would overwrite a file which it reads. Name another place.")
        if path.is_dir():
            raise InputError(f"{path}: a folder is in the way. Move it, or name another place.")
    for parent in {(folder / name).parent for name in written}:
        if parent.exists() and not parent.is_dir():
            raise InputError(f"{parent}: a file is in the way of this folder. Move it, or name another place.")
    if force:
        return
    if lost := [name for name in present if file_digest(folder / name) not in (written.get(name), ours.get(name))]:
        cause = "it has been edited" if lost[0] in ours else "something else is there already"
        others = f" So would {', '.join(lost[1:])}." if lost[1:] else ""
        raise InputError(
            f"{folder / lost[0]}: {cause}, and it would be lost.{others} Move it, name another place, or pass --force."
        )


def _move(draft: Path, folder: Path, written: Mapping[str, str], receipt: Path | None) -> None:
    if receipt:
        write_json({"format": FORMAT, "files": written}, receipt)
    for name in written:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)


def _receipt(folder: Path, name: str) -> Path:
    return folder / f".fairpanel-{name}.json"


def _ours(receipt: Path, earlier: Iterable[Path] = ()) -> dict[str, str]:
    """The hash that each file had when the command wrote it."""
    return _read_receipt(receipt) if receipt.exists() else _seemingly_unedited(receipt.parent, earlier)


def _read_receipt(receipt: Path) -> dict[str, str]:
    """A damaged one vouches for nothing, and none vouches for a file outside its folder."""
    try:
        files = dict(read_json(receipt)["files"])
        return {name: files[name] for name in files if not Path(name).anchor and ".." not in Path(name).parts}
    except (InputError, KeyError, TypeError, ValueError):
        return {}


def _seemingly_unedited(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """With no receipt, an edit shows in a later date than the other files have, or in how a Word file was saved."""
    dates = {file: file.stat().st_mtime for file in files if file.is_file()}
    ours = {}
    for file, date in dates.items():
        is_edited = date > median_low(dates.values()) + _SECONDS_TO_WRITE or _was_saved_again(file)
        ours[file.relative_to(folder).as_posix()] = "" if is_edited else file_digest(file)
    return ours


def _was_saved_again(file: Path) -> bool:
    """We give the parts of a Word file no date and one mode. Word gives them no mode, and other programs a date."""
    if file.suffix != paths.SUMMARY.suffix:
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            return any((part.date_time[0], part.external_attr >> 16) != (1980, 0o600) for part in archive.infolist())
    except zipfile.BadZipFile:
        return True


def _hashes(folder: Path) -> dict[str, str]:
    return {
        file.relative_to(folder).as_posix(): file_digest(file) for file in sorted(folder.rglob("*")) if file.is_file()
    }
