"""The committee's paper on an audit: what the report opens with, the findings to answer, and the sign-off."""

from collections.abc import Mapping

from fairpanel.evidence.document import Bullets, Finding, Paper, Section
from fairpanel.evidence.sections.limits import limits
from fairpanel.evidence.summary import topics
from fairpanel.evidence.view import AuditView

_TITLES = {"emergence": "Systems against their members", "verdicts": "Gaps between groups", "probes": "Swaps"}


def committee_paper(view: AuditView, sections: Mapping[str, Section]) -> Paper:
    said = topics(view.evidence.audit)
    findings = [Finding(title, " ".join(said[topic])) for topic, title in _TITLES.items() if said[topic]]
    closing = [Section("Limits of this evidence", [Bullets(limits(view))]), sections["sign_off"]]
    return Paper([sections["purpose"]], findings, closing)
