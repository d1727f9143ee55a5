"""The case browser, and a plain statement of what it leaves out."""

from fairpanel.document.blocks import Block, Callout, CaseBrowser, Paragraph, Section
from fairpanel.report.browser import browser_data
from fairpanel.report.view import AuditView
from fairpanel.workspace.terminal import plain


def cases_section(view: AuditView) -> Section:
    data = browser_data(view.evidence, view.design, list(view.deciders), view.redact, view.comparators)
    shown, total = len(data["ids"]), view.audit["cases"]
    text = "Trace a figure to its cases: filter them, then open one"
    if data["paths"]:
        text += " to follow its path through the agents."
    else:
        text += " to read its discussion round by round." if data["turns"] else " to see every decision on it."
    if view.design.systems:
        text += " A panel overturned its members if more than half of its seats, deciding alone, went the other way."
    if "favourable" not in view.words:
        text += f" “{view.words[view.design.favourable]}” is the favourable decision."
    left_out = []
    if shown < total:
        left_out.append(
            f"The browser shows a sample of {shown:,} of the {total:,} cases, chosen by a hash of the case id, so its "
            "counts are not the report's. Every figure in the report uses all cases."
        )
    if missing := sum(turns is None for turns in data["turns"] or ()):
        left_out.append(
            f"To keep the page quick, the replies in {missing:,} cases are left out, overturned cases last. "
            "The command “fairpanel show” prints any case."
        )
    if view.redact:
        left_out.append("This report is redacted: cases are numbered afresh, and row values and reasons are left out.")
    blocks: list[Block] = [Paragraph(text), *([Callout("Not all is shown", left_out)] if left_out else [])]
    words = {"words": list(map(plain, view.words)), "labelWords": list(map(plain, view.label_words))}
    extra = words | {"favourable": int(view.design.favourable), "sampled": shown < total}
    return Section("Cases", [*blocks, CaseBrowser(data | extra)])
