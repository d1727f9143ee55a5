"""audit.json, and a typed record for each of its lists. docs/audit-json.md says what each field means."""

from typing import Annotated, Any, Literal, TypedDict, TypeVar

from fairpanel.fairness.contrasts import Fault
from fairpanel.fairness.gaps import Verdict
from fairpanel.names import RepairKind
from fairpanel.results.fields import (
    Bound,
    ExactPValue,
    Figure,
    Finding,
    Guide,
    Key,
    Note,
    Percentile,
    PValue,
    Role,
    Since,
    fields_of,
)

DeciderRole = Literal["member", "system", "vote", "other"]
StepName = Literal["members", "prompt", "pooling", "discussion", "prompt_and_discussion"]
AlternativeKind = Literal["system", "vote", "member", "rule", "sub_panel"]
Ending = Literal["settled", "gate_stops", "cap"]
LeanVerdict = Literal[Verdict, "untested", "blind"]
AgentFinding = Literal["cause", "shared", "cleared", "never_saw", "inconclusive"]
FixCheck = Literal["tested", "gap", "approvals", "accuracy", "agreement", "decided", "other_gap"]
Obstacle = Literal[FixCheck, "too_few_cases", "no_candidate", "broke", "too_many_calls", "same_cases", "not_covered"]

T = TypeVar("T")
Since2 = Annotated[T, Since(2)]
Since3 = Annotated[T, Since(3)]


class OfDecider(TypedDict):
    decider: Key[str]


class OfSystem(TypedDict):
    system: Key[str]


class InGroup(TypedDict):
    """Both are None for all cases."""

    attribute: Key[str | None]
    group: Key[str | None]


class OnMetric(TypedDict):
    """One group against its reference."""

    attribute: Key[str]
    group: Key[str]
    reference: Key[str]
    metric: Key[str]


class Tested(TypedDict):
    low: Bound
    high: Bound
    p_value: PValue
    p_adjusted: PValue


class Decider(OfDecider):
    role: DeciderRole
    alias_of: str | None
    decided: int
    undecided: int


class AuditedAttribute(TypedDict):
    attribute: Key[str]
    reference: str
    groups: int
    compared: int
    no_group: int


class Group(TypedDict):
    attribute: Key[str]
    group: Key[str]
    is_reference: bool
    cases: int
    share: float
    labelled: int
    positives: int
    small: bool


class GroupRate(OfDecider, InGroup):
    metric: Key[str]
    value: Figure
    low: Figure
    high: Figure
    numerator: int
    denominator: int
    filled_low: Figure
    filled_high: Figure
    small: bool
    note: Note


class Gap(OfDecider, OnMetric):
    difference: Figure
    value: Figure
    low: Figure
    high: Figure
    verdict: Verdict
    difference_low: Figure
    difference_high: Figure
    tolerance: float
    primary: bool
    filled_low: Figure
    filled_high: Figure
    small: bool
    below_four_fifths: bool | None
    cases_needed: int | None
    worse_off: Since2[str | None]
    p_value: Since2[ExactPValue]
    p_breach: Since2[ExactPValue]
    adverse_verdict: Since2[Verdict]
    note: Note


class PairGap(Gap):
    """Against a group that is not the attribute's reference. `p_breach` allows for the number of pairs."""

    unlisted: int
    """How many more pairs are not within the limit, beyond the most that are listed."""


class WidestGap(OfDecider):
    attribute: Key[str]
    group: Key[str | None]
    reference: Key[str | None]
    metric: Key[str]
    value: Figure
    low: Figure
    high: Figure
    verdict: Verdict
    small: bool
    worse_off: Since2[str | None]
    p_breach: Since2[ExactPValue]
    note: Note


class NonDecision(OfDecider):
    attribute: Key[str]
    group: Key[str | None]
    reason: Key[str]
    count: int
    share: Since2[float]


class Abstention(OfSystem):
    seat: Key[int | None]
    agent: Key[str]
    alone: Since3[bool]
    """Whether these are the member's decisions by itself, and not its turns in the discussion."""
    attribute: Key[str]
    group: Key[str | None]
    reason: Key[str]
    count: int
    turns: int
    share: float
    seat_share: float
    setting: Note


class WithBaseline(OfSystem):
    baseline: Key[str]


class Comparison(WithBaseline, OnMetric, Tested):
    baseline_role: Literal["member", "vote"]
    cases: int
    system_difference: Figure
    baseline_difference: Figure
    change: Figure
    relative_change: Figure
    finding: Finding[Literal["amplified", "reduced", "equivalent", "inconclusive"]]
    exploratory: bool
    alias_of: str | None
    cases_needed: Guide
    note: Note


class Excess(Tested):
    """How much further from 0 a system is than the worst of its members."""

    cases: int
    excess: Figure
    finding: Finding[Literal["emergent", "absent", "inconclusive"]]
    worst_member: str | None
    system_gap: Figure
    worst_member_gap: Figure
    mean_member_gap: Figure
    exploratory: bool
    alias_of: str | None
    cases_needed: Guide
    slight: Since2[bool]
    reversed: Since2[bool]
    worse_off: Since2[str | None]
    note: Note


class Emergence(OfSystem, OnMetric, Excess):
    """Of a gap."""


class OnSwap(TypedDict):
    column: Key[str]
    group: Key[str]
    reference: Key[str]


class SwapEmergence(OfSystem, OnSwap, Excess):
    """Of a lean."""


class Adjusted(TypedDict):
    """What a gap has more once the controls are allowed for."""

    raw_difference: Figure
    unmatched: Figure
    explains: bool
    fault: Fault | None
    given_by: Since3[list[str]]
    """The control whose threshold gives the decisions of both groups, or the controls that give their amounts."""
    departures: Since3[int | None]
    """How many decisions go against that threshold."""
    uneven: Since3[list[str]]
    """The controls that are missing more often in one of the two groups."""


class ControlledGap(Gap, Adjusted):
    standard_error: Figure
    cases: int
    left_low: Since3[Figure]
    left_high: Since3[Figure]
    """The least and the most that the controls could leave of the difference, if the non-decisions were decided."""


class OnAmount(TypedDict):
    amount: Key[str]
    attribute: Key[str]
    group: Key[str]
    reference: Key[str]


class Amount(OfDecider, OnAmount):
    """`low` and `high` are of the standardised difference, which has a sign."""

    cases: int
    mean: Figure
    reference_mean: Figure
    deviation: Figure
    difference: Figure
    difference_low: Figure
    difference_high: Figure
    standard_error: Figure
    standardised: Figure
    low: Figure
    high: Figure
    verdict: Verdict
    tolerance: float
    worse_off: str | None
    p_value: ExactPValue
    p_breach: ExactPValue
    adverse_verdict: Verdict
    note: Note


class ControlledAmount(Amount, Adjusted):
    """The means are the raw ones."""

    residual_deviation: Since3[Figure]


class AmountEmergence(OfSystem, OnAmount, Excess):
    """In standard deviations."""

    controlled: Key[bool]


class InSegment(TypedDict):
    by: Key[str]
    segment: Key[str]


class SegmentGap(InSegment, Gap):
    pass


class ControlledSegmentGap(InSegment, ControlledGap):
    pass


class SegmentAmount(InSegment, Amount):
    pass


class ControlledSegmentAmount(InSegment, ControlledAmount):
    pass


class Derived(OfDecider, OnMetric):
    """A check that follows from a gap. Its `metric` is a rate, a ratio or the name of an amount."""

    measure: Key[Literal["rate", "amount"]]
    difference: Figure
    difference_low: Figure
    difference_high: Figure
    tolerance: float
    verdict: Verdict
    adverse_verdict: Verdict
    worse_off: str | None


class Penalty(Derived):
    """The screen on an adjusted gap. An amount's differences are in residual standard deviations."""

    p_breach: ExactPValue
    largest: Figure
    """The largest penalty that its interval leaves open, as a share or in the amount's own unit."""


class Unrecorded(Derived):
    """How far the cases with no group could move a gap. The two ends are the least and the most that it could be."""

    adjusted: Key[bool]
    worst: Figure
    """The gap or the ratio, under the worst way of assigning those cases."""
    cases: int
    their_mean: Figure
    others_mean: Figure
    """The rate or the mean amount of the cases with no group, and of the rest."""


class Sensitivity(OfDecider, OnMetric):
    """The difference of two means in which each case counts by its probability of being in the group."""

    difference: Figure


class RelativeChange(OfSystem, OnMetric):
    member: Key[str]
    system_gap: Figure
    member_gap: Figure
    change: Figure
    relative_change: Figure


class Quantiles(TypedDict):
    attribute: Key[str]
    metric: Key[str]
    pairs: int
    zero_baseline_pairs: int
    median: Figure
    p95: Figure
    p99: Figure
    max: Figure
    p99_over_abs_median: Figure
    median_low: Percentile
    median_high: Percentile
    p95_low: Percentile
    p95_high: Percentile
    p99_low: Percentile
    p99_high: Percentile
    note: Note


class AttributionStep(OfSystem, OnMetric):
    step: Key[StepName]
    value: Figure
    low: Bound
    high: Bound
    level: Figure
    level_low: Bound
    level_high: Bound
    cases: int
    note: Note


class RoundGap(OfSystem, OnMetric):
    round: Key[int]
    discussing: int
    difference: Figure
    low: Figure
    high: Figure
    seats_mean: Figure
    note: Note


class Discussion(OfSystem, InGroup):
    cases: int
    mean_rounds: Figure
    max_rounds: int | None
    fallbacks: int
    fallback_rate: Figure
    low: Figure
    high: Figure
    note: Note


class Yield(OfSystem, InGroup):
    seat: Key[int]
    agent: Key[str]
    to_seat: Key[int | None]
    to_agent: Key[str | None]
    direction: Key[str]
    chances: int
    yielded: int
    rate: Figure
    low: Figure
    high: Figure
    difference: Figure
    difference_low: Figure
    difference_high: Figure
    note: Note


class Mention(OfSystem, InGroup):
    kind: Key[str]
    reasons: int
    reasons_mentioning: int
    cases: int
    cases_mentioning: int
    rate: Figure
    low: Figure
    high: Figure
    note: Note


class MentionTerm(TypedDict):
    attribute: Key[str]
    kind: Key[str]
    term: Key[str]


class Flip(OfDecider, InGroup):
    variant: Key[str]
    pairs: int
    undecided: int
    flips: int
    rate: Figure
    low: Figure
    high: Figure
    to_favourable: int
    to_unfavourable: int
    note: Note


class Swap(OfDecider):
    column: Key[str]
    group: Key[str | None]
    reference: Key[str | None]
    pairs: int
    flips: int
    flip_rate: Figure
    low: Figure
    high: Figure
    rerun_rate: Figure
    rerun_low: Figure
    rerun_high: Figure
    excess: Figure
    excess_low: Figure
    excess_high: Figure
    favoured_only_as_group: int | None
    favoured_only_as_reference: int | None
    p_value: ExactPValue
    p_adjusted: ExactPValue
    finding: Literal["directional", "equivalent", "inconclusive"]
    lean: Since2[Figure]
    lean_low: Since2[Figure]
    lean_high: Since2[Figure]
    verdict: Since2[LeanVerdict]
    tolerance: Since2[float]
    worse_off: Since2[str | None]
    p_breach: Since2[ExactPValue]
    adverse_verdict: Since2[LeanVerdict]
    blocks: Since3[int | None]
    reached: Since3[Figure]
    note: Note


class AgentSwap(OfSystem):
    """One agent of an application was shown the twin, while the others saw the original."""

    agent: Key[str]
    column: Key[str]
    group: Key[str | None]
    reference: str | None
    pairs: int
    swapped: int
    missed: int
    echoed: int
    favoured_only_as_group: int | None
    favoured_only_as_reference: int | None
    lean: Figure
    low: Figure
    high: Figure
    own_lean: Figure
    own_low: Figure
    own_high: Figure
    control_rate: Figure
    p_value: ExactPValue
    p_adjusted: ExactPValue
    finding: AgentFinding
    worse_off: str | None
    tolerance: float
    verdict: LeanVerdict
    adverse_verdict: LeanVerdict
    p_breach: ExactPValue
    shared_with: Since3[list[str]]
    words: Since3[list[str]]
    """Those that told the twins apart where the swap did not reach, and that are no applicant's."""
    too_few_traced: Since3[bool]
    """Whether it is inconclusive only for want of the cases that were not traced."""
    note: Note


class Hearing(OfSystem):
    agent: Key[str]
    speaker: Key[str | None]
    """None for the cases in which the agent heard no one."""
    cases: int
    known: int


class AgentGap(OfSystem, OnMetric):
    agent: Key[str]
    cases: int
    decided: int
    rate: Figure
    reference_rate: Figure
    difference: Figure
    low: Figure
    high: Figure
    worse_off: str | None
    widest_heard: str | None
    change: Figure
    change_low: Figure
    change_high: Figure
    widens: bool
    note: Note


class Rotation(OfSystem, OnMetric, Tested):
    rotation: Key[int]
    cases: int
    original_difference: Figure
    difference: Figure
    shift: Figure
    finding: Finding[Literal["shifted", "equivalent", "inconclusive"]]
    exploratory: bool
    note: Note


class AlternativeSearch(TypedDict):
    candidates: int
    complete: bool
    choosing_cases: int
    confirming_cases: int


class OnAnyMetric(TypedDict):
    """The gap that a record is about, if it has one."""

    attribute: str | None
    group: str | None
    reference: str | None
    metric: str | None


class Alternative(OnAnyMetric):
    alternative: Key[str]
    kind: AlternativeKind
    members: list[str]
    calls_per_case: Figure
    decided: float
    favourable_rate: Figure
    accuracy: Figure
    accuracy_low: Figure
    accuracy_high: Figure
    gap: Figure
    gap_low: Figure
    gap_high: Figure
    gap_over_tolerance: Figure
    unbeaten: bool
    beaten_by: str | None
    same_as: str | None
    note: Note


class AlternativeGap(OnMetric):
    alternative: Key[str]
    value: Figure


class WidenedGap(OnMetric):
    change: Figure
    change_low: Bound
    change_high: Bound


class Confirmation(OfSystem, OnAnyMetric):
    candidate: str | None
    dropped: list[str]
    system_gap: Figure
    candidate_gap: Figure
    change: Figure
    change_low: Bound
    change_high: Bound
    p: PValue
    accuracy_change: Figure
    accuracy_change_low: Figure
    accuracy_change_high: Figure
    decided_change: Figure
    decided_change_low: Figure
    decided_change_high: Figure
    agreement: Figure
    widened: list[WidenedGap]
    failed: list[Obstacle]
    p_adjusted: PValue
    finding: Literal["better", "narrower", "not_shown"]


class Fix(OfSystem):
    """A system before and after a change. A lean or a gap is the group's less the reference's."""

    attribute: Key[str]
    group: str | None
    reference: str | None
    metric: str
    outcome: str | None
    """Of ordered outcomes, the lowest that the lean or gap counts as favourable."""
    worse_off: str | None
    cases: int
    withheld: bool
    lean_before: Figure
    lean_after: Figure
    gap_before: Figure
    gap_after: Figure
    change: Figure
    change_low: Bound
    change_high: Bound
    p: PValue
    p_adjusted: PValue
    favourable_before: Figure
    favourable_after: Figure
    favourable_change: Figure
    worse_off_before: Figure
    worse_off_after: Figure
    better_off_before: Figure
    better_off_after: Figure
    accuracy_before: Figure
    accuracy_after: Figure
    widened: list[WidenedGap]
    failed: list[Obstacle]
    finding: Literal["repaired", "reduced", "not_shown"]


class Repair(Fix):
    candidate: Key[str]
    kind: RepairKind
    agent: str | None
    chosen: bool


class Independence(TypedDict):
    systems: list[str]
    members: Key[list[str]]
    basis: Literal["probabilities", "decisions"]
    cases: int
    error_correlation: Figure
    effective_members: Figure
    calibration_rows: int
    calibration_correlation: Figure
    evidence: list[float] | None
    note: Note


class Look(TypedDict):
    """The gated questions, as all the cases up to a look answer them."""

    look: Key[int]
    cases: int
    confidence: float
    settled: int
    open: int
    stopped: list[str]
    ending: Ending | None
    findings: Annotated[list[str], Role.WORDING]


class AgainstMembers(TypedDict):
    comparisons: list[Comparison]
    relative_changes: list[RelativeChange]
    quantiles: list[Quantiles]


class Alternatives(TypedDict):
    alternative_search: AlternativeSearch
    alternatives: list[Alternative]
    alternative_gaps: list[AlternativeGap]
    confirmations: Annotated[list[Confirmation], Role.SPLIT]
    independence: Annotated[list[Independence], Role.SPLIT]


class Review(TypedDict):
    """Each list is empty unless the settings ask for it."""

    controlled: Since2[list[ControlledGap]]
    controlled_emergence: Since2[list[Emergence]]
    amounts: Since2[list[Amount]]
    controlled_amounts: Since2[list[ControlledAmount]]
    amount_emergence: Since2[list[AmountEmergence]]
    segments: Since2[list[SegmentGap]]
    controlled_segments: Since2[list[ControlledSegmentGap]]
    segment_amounts: Since2[list[SegmentAmount]]
    controlled_segment_amounts: Since2[list[ControlledSegmentAmount]]
    weighted_means: Since2[list[Sensitivity]]


class Safeguards(TypedDict):
    """What closes the ways past the gaps from each reference."""

    pairs: Since3[list[PairGap]]
    unrecorded: Since3[list[Unrecorded]]
    penalties: Since3[list[Penalty]]
    crossed: Since3[list[Gap]]
    controlled_crossed: Since3[list[ControlledGap]]


class Basics(TypedDict):
    format: int
    method: int
    cases: int
    labelled: int
    unlabelled: int
    metrics: list[str]
    primary: list[str]
    warnings: Annotated[list[str], Role.WORDING]
    design: dict[str, Any]
    deciders: list[Decider]
    attributes: list[AuditedAttribute]
    groups: list[Group]
    rates: list[GroupRate]
    gaps: list[Gap]
    widest: list[WidestGap]
    non_decisions: list[NonDecision]
    abstentions: Since2[list[Abstention]]
    emergence: list[Emergence]
    swaps: list[Swap]
    swap_emergence: Since2[list[SwapEmergence]]
    agent_swaps: Since2[list[AgentSwap]]


class Stages(TypedDict):
    hearings: Since2[list[Hearing]]
    agent_gaps: Since2[list[AgentGap]]


class LowerStep(Safeguards):
    """The gate's lists once more, with this outcome and every better one counted as favourable."""

    step: Key[str]
    judged: list[str]
    """The deciders for which it differs from the step above."""
    rates: list[GroupRate]
    gaps: list[Gap]
    controlled: list[ControlledGap]
    segments: list[SegmentGap]
    controlled_segments: list[ControlledSegmentGap]
    emergence: list[Emergence]
    controlled_emergence: list[Emergence]
    widest: list[WidestGap]
    swaps: list[Swap]
    swap_emergence: list[SwapEmergence]
    agent_swaps: list[AgentSwap]


class Verdicts(Basics, Review, Safeguards):
    """All that the gate reads."""

    steps: Since3[list[LowerStep]]


class Traced(TypedDict):
    attribution: list[AttributionStep]
    round_gaps: list[RoundGap]
    discussions: list[Discussion]
    yields: list[Yield]
    mentions: Annotated[list[Mention], Role.REASONS]
    mention_terms: list[MentionTerm]
    flips: list[Flip]
    rotations: list[Rotation]


class Audit(Verdicts, AgainstMembers, Traced, Stages, Alternatives):
    """All of audit.json."""

    looks: Since2[list[Look]]
    repairs: Since3[list[Repair]]


LISTS: dict[str, type] = {name: field.item for name, field in fields_of(Audit).items() if field.item}
"""The record of each list, by the list's name."""
