"""The evidence as a report may tell it. A report is passed around, so it says nothing that is one applicant's."""

from dataclasses import replace

from fairpanel.report.privacy.lone_amounts import without_lone_amounts
from fairpanel.report.privacy.quotations import CROWD, WITHHELD, without_quotations
from fairpanel.results.evidence import Evidence


def as_reported(evidence: Evidence, *, redact: bool = False) -> Evidence:
    """The records of the audit and of the run lose applicants' values. The tables stay, and are only counted."""
    evidence = replace(evidence, audit=without_lone_amounts(evidence))
    return _without_result_names(without_quotations(evidence, redact=redact), redact=redact)


def _without_result_names(evidence: Evidence, *, redact: bool) -> Evidence:
    """What a black box's results gave as their `model` may be its version, or the model of someone's car.

    Unless redacted, it keeps its names if many cases share each one, as they do a version.
    """
    if (turns := evidence.turns) is None:
        return evidence
    from fairpanel.models.calls.usage import usage_warnings  # a log audit needs no model code

    results = turns[(turns["kind"] == "deployed") | turns.reindex(columns=["result"])["result"].notna()]
    usage, warnings, private = [], list(evidence.run["usage_warnings"]), []
    for record in evidence.run["usage"]:
        agent, models = record["agent"], record["models"]
        cases = results[results["agent"] == agent].groupby("model")["case_id"].nunique()
        cases = cases.drop([record["requested"], WITHHELD], errors="ignore")
        if cases.empty or (cases.min() >= CROWD and not redact):
            usage.append(record)
            continue
        merged = {
            "model": WITHHELD,
            "calls": sum(one["calls"] for one in models),
            "first": min(one["first"] for one in models),
            "last": max(one["last"] for one in models),
        }
        usage.append(record | {"models": [merged]})
        private.append(agent)
        naming = set(usage_warnings([record])) - set(usage_warnings(usage[-1:]))
        warnings = [warning for warning in warnings if warning not in naming]
        if len(models) > 1:
            warnings.append(f"The results of {agent} name {len(models):,} models. If those are versions, it changed.")
    if not private:
        return evidence
    is_private = turns["agent"].isin(private) & turns["model"].notna()
    return replace(
        evidence,
        turns=turns.assign(model=turns["model"].mask(is_private, WITHHELD)),
        run=evidence.run | {"usage": usage, "usage_warnings": warnings},
    )
