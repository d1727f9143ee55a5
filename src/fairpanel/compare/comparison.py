"""What changed between two packs, and whether it mattered."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fairpanel.analysis.review.deployed_amounts import with_amounts
from fairpanel.analysis.scope import Scope
from fairpanel.compare.changes import changed_verdicts, list_changes
from fairpanel.compare.check_moves import compare_checks
from fairpanel.compare.fixes import Audited, judge_fixes
from fairpanel.compare.moves import Pairs, compare_audits, list_flips, pair_cases, pairing
from fairpanel.compare.report import earlier_files, write_reaudit
from fairpanel.errors import CheckError, InputError, suggest
from fairpanel.fairness.methods import METHODS
from fairpanel.packs.archive import MAX_MEGABYTES
from fairpanel.packs.contents import Pack, open_pack
from fairpanel.packs.records import check_hashes
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import Row
from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.shapes import as_audit
from fairpanel.workspace.outputs import output_folder

_NO_PAIRS = Pairs(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64))


def compare_packs(
    old_path: Path,
    new_path: Path,
    renamed: Mapping[str, str] | None = None,
    max_megabytes: int = MAX_MEGABYTES,
    out: Path | None = None,
    *,
    force: bool = False,
) -> dict[str, Any]:
    """`renamed` gives the new name of a decider in the old pack. The fields are in docs/formats.md.

    With `out`, the report on the re-audit is written to that folder.
    """
    old_pack, new_pack = (_open(path, max_megabytes) for path in (old_path, new_path))
    try:
        old, new = old_pack.evidence(), new_pack.evidence()
        found = _compare(old_pack, new_pack, old, new, renamed or {})
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{old_path} or {new_path}: its records are malformed ({type(error).__name__}). "
            "Run `fairpanel verify` on each."
        ) from error
    if out is not None:
        with output_folder(out, "compare", force=force, earlier=earlier_files(out)) as draft:
            write_reaudit(found, old, new, draft)
    return found


def _open(path: Path, max_megabytes: int) -> Pack:
    pack = open_pack(path, max_megabytes)
    if differences := check_hashes(pack).differences:
        raise CheckError(f"{path}, {differences[0]} Run `fairpanel verify` on it.")
    return pack


def _compare(
    old_pack: Pack, new_pack: Pack, old: Evidence, new: Evidence, renamed: Mapping[str, str]
) -> dict[str, Any]:
    before, after = (_scope(one) for one in (old, new))
    checks = Checks(as_audit(old.audit)), Checks(as_audit(new.audit))
    redacted = old_pack.manifest.redacted or new_pack.manifest.redacted
    deciders = _match_deciders(before, after, renamed)
    pairs, why_unpaired = _pair(old, new, redacted)
    flips, flipped = list_flips(before, after, pairs, deciders, new.cases["case_id"]) if len(pairs.new) else ([], [])
    shared, sharing = _shared_replies(old, new, redacted)
    same_ids = 0 if why_unpaired else int(new.cases["case_id"].isin(old.cases["case_id"]).sum())
    warnings = [sharing, why_unpaired, *_not_compared(before, after, deciders)]
    if old_pack.digest == new_pack.digest:
        warnings.insert(0, "These are the same pack.")
    if old_pack.manifest.method != new_pack.manifest.method:
        warnings.append("The packs were made by different versions of the method, which may change a verdict.")
    moves = compare_checks(*checks, deciders, after, before.confidence)
    return {
        "format": 1,
        "old": _describe(old_pack, old),
        "new": _describe(new_pack, new),
        "warnings": [warning for warning in warnings if warning],
        "pairing": pairing(len(pairs.new), before.cases, after.cases),
        "cases": {
            "paired": len(pairs.new),
            "changed": same_ids - len(pairs.new),
            "old_only": before.cases - same_ids,
            "new_only": after.cases - same_ids,
        },
        "deciders": deciders,
        "shared_replies": shared,
        "changes": list(list_changes(old, new)),
        "flips": flips,
        "flipped": flipped,
        "opinions": list(_opinions(*checks, deciders)),
        "verdicts": list(changed_verdicts(*checks, deciders)),
        "gaps": compare_audits(before, after, pairs, deciders),
        "checks": moves,
        "fixes": judge_fixes(Audited(old, before, checks[0]), Audited(new, after, checks[1]), pairs, deciders, moves),
    }


def _scope(evidence: Evidence) -> Scope:
    """Under the method that made it, which says what is primary. The estimator stands in for method 1's bootstrap."""
    design, method = AuditDesign.model_validate(evidence.audit["design"]), METHODS[max(evidence.audit["method"], 2)]
    return Scope.from_tables(with_amounts(evidence.cases, evidence.turns, design), evidence.decisions, design, method)


def _opinions(old: Checks, new: Checks, deciders: Mapping[str, str]) -> Iterator[Row]:
    """What the gate says of each system that the new pack gates, and what it said of its namesake."""
    before = {opinion.system: opinion.standing for opinion in judge(old)}
    for now in (opinion for opinion in judge(new) if opinion.system in deciders):
        yield {"decider": now.system, "old": before.get(deciders[now.system]), "new": now.standing}


def _describe(pack: Pack, evidence: Evidence) -> Row:
    return {
        "path": str(pack.path),
        "digest": pack.digest,
        "cases": len(evidence.cases),
        "redacted": pack.manifest.redacted,
    }


def _match_deciders(old: Scope, new: Scope, renamed: Mapping[str, str]) -> dict[str, str]:
    """For each decider of the new pack that the old one has too, its old name."""
    for names, scope, which in ((renamed.keys(), old, "old"), (renamed.values(), new, "new")):
        for name in (name for name in names if name not in scope.deciders):
            raise InputError(f'--decider: the {which} pack has no "{name}". {suggest(name, scope.deciders)}')
    earlier = {name: name for name in old.deciders} | {now: before for before, now in renamed.items()}
    return {name: earlier[name] for name in new.deciders if name in earlier}


def _pair(old: Evidence, new: Evidence, redacted: bool) -> tuple[Pairs, str | None]:
    if redacted:
        return (
            _NO_PAIRS,
            "A redacted pack has no ids, so cases are not paired. On the same cases that widens intervals.",
        )
    pairs = pair_cases(old.cases, new.cases)
    numbered = any(one.run["log"] and not _has_own_ids(one) for one in (old, new))
    if numbered and not len(pairs.new) == len(old.cases) == len(new.cases):
        return _NO_PAIRS, "A log's ids are only its row numbers, so cases are not paired. Audit it with --id."
    return pairs, None


def _has_own_ids(log: Evidence) -> bool:
    numbers = [str(number) for number in range(1, len(log.cases) + 1)]
    return bool(log.run["log"]["options"].get("id")) or log.cases["case_id"].tolist() != numbers


def _shared_replies(old: Evidence, new: Evidence, redacted: bool) -> tuple[int | None, str | None]:
    """A reply is shared if it answered the same call at the same moment. A redacted pack keeps only the dates."""
    advice = (
        "A replayed reply cannot show that a model has changed. "
        "For a re-audit, ask afresh with `fairpanel run --replicate TEXT`."
    )
    if old.turns is None or new.turns is None:
        return 0, None
    if redacted:
        spans = {record["agent"]: record for record in old.run["usage"]}
        agents = [
            now["agent"]
            for now in new.run["usage"]
            if (then := spans.get(now["agent"])) and now["first"] <= then["last"] and then["first"] <= now["last"]
        ]
        if agents and old.run["params"]["replicate"] == new.run["params"]["replicate"]:
            return None, f"The packs probably share replies of {', '.join(agents)}, to judge by their dates. {advice}"
        return 0, None
    before, after = (
        turns[["key", "answered_at", "text", "agent"]].drop_duplicates() for turns in (old.turns, new.turns)
    )
    shared = after.merge(before)
    if shared.empty:
        return 0, None
    by_agent = ", ".join(f"{agent} {count:,}" for agent, count in shared.groupby("agent").size().items())
    warning = f"The packs share {len(shared):,} of the new one's {len(after):,} replies ({by_agent}). {advice}"
    return len(shared), warning


def _not_compared(old: Scope, new: Scope, deciders: Mapping[str, str]) -> Iterator[str]:
    def groups(scope: Scope) -> set[str]:
        return {f"{one.attribute} {name}" for one in scope.groupings for name in one.names}

    for which, names in (
        ("old", set(old.deciders) - set(deciders.values())),
        ("new", set(new.deciders) - set(deciders)),
    ):
        if names:
            yield f"Only the {which} pack has {', '.join(sorted(names))}. To pair deciders, pass --decider OLD=NEW."
    for which, names in (("old", groups(old) - groups(new)), ("new", groups(new) - groups(old))):
        if names:
            yield f"Only the {which} pack has these groups, which are not compared: {', '.join(sorted(names))}."
    if old.design.favourable != new.design.favourable:
        yield "The positive class is favourable in one pack only. Only accuracy and favourable rates are compared."
    if bool(old.labelled) != bool(new.labelled):
        yield "Only one pack has labels, so only the favourable rate is compared."
