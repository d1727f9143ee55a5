"""The plan of a balanced audit, or of one that looks as it goes. It is fixed before the first call."""

from pydantic import BaseModel, ConfigDict

from fairpanel.settings.audit import AuditSettings


class Stratum(BaseModel):
    """The rows that share their balanced groups and their label. None stands for having no group, or no label."""

    model_config = ConfigDict(frozen=True)

    groups: dict[str, str | None]
    label: bool | None
    size: int
    share: float
    """Cases are drawn from the strata in proportion to their shares, for as long as each has rows left."""


class SamplingPlan(BaseModel):
    model_config = ConfigDict(frozen=True)

    pool: int
    """The rows that could have been cases."""
    pool_sha256: str
    seed: int
    strata: tuple[Stratum, ...]
    """Empty without `dataset.balance`."""
    looks: tuple[int, ...]
    """The number of cases at each look. The last is the cap."""
    references: dict[str, str]
    primary: tuple[str, ...] | None
    settings: AuditSettings | None
    """Where looks were asked for, all that decides when to stop."""

    @property
    def has_looks(self) -> bool:
        return len(self.looks) > 1
