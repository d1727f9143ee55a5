"""Who sits in each system, by which protocol it decides, and how each agent is asked."""

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Facts, Paragraph, Section, Table
from fairpanel.names import DeciderName
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits.tabulate import folded
from fairpanel.report.view import AuditView, Record
from fairpanel.settings.applications import through_of
from fairpanel.settings.systems import ProtocolSettings

_PARADIGMS = {
    "memory": "Members speak in seat order and hear every earlier turn.",
    "collective_refinement": "All draft alone, then all answer at once on the last round's drafts.",
}
_MEANS = {
    "kernel": "The Linux kernel held every connection of every process for approval.",
    "hooks": (
        "Only hooks in Python and Node.js enforced this. Other programs, and native libraries such as gRPC or a "
        "database driver, could connect unseen."
    ),
}
_BEYOND = "Nothing kept it from the user's files, and the guard is not built to withstand code that sets out to escape."


def systems_section(view: AuditView) -> Section:
    blocks: list[Block] = []
    if view.design.systems:
        rows = [
            [name, ", ".join(system.members), _protocol(view, name)] for name, system in view.design.systems.items()
        ]
        blocks.append(folded(Table("Systems", ["System", "Members, in seat order", "How it decides"], rows)))
    if others := [name for name, decider in view.deciders.items() if decider["role"] == "other"]:
        blocks.append(Paragraph(f"{listed(others, 40)}.", lead="Audited with no members to compare:"))
    if (debate := view.params.get("debate")) and any(system["protocols"] for system in view.params["systems"].values()):
        rounds = counted(debate["max_rounds"], "round")
        agree = "all seats" if debate["threshold"] == 1 else f"{formats.percent(debate['threshold'], 0)} of seats"
        ending = (
            f"A round in which {agree} agree ends the discussion. After {rounds}, the last seat to decide prevails."
        )
        blocks.append(Facts([("Consensus", ending)]))
    if models := view.params.get("models"):
        used = {record["agent"] for record in view.run["usage"]}
        agents = [_agent(name, entry) for name, entry in models.items() if name in used]
        if agents:
            blocks.append(folded(Table("Agents", ["Agent", "Sees", "Answers by", "Persona"], agents)))
        for name in (view.evidence.lineup or {}).get("applications", ()):
            blocks += _application(name, models[name], view.run["lineage"].get("applications", {}).get(name))
    elif view.evidence.turns is None:
        blocks.append(Paragraph("The log does not say which models answered, when, or at what cost."))
    return Section("Systems", blocks)


def _protocol(view: AuditView, name: str) -> str:
    system = view.design.systems[name]
    if system.is_vote:
        return "The majority of the members' lone decisions, with no discussion."
    if system.alias_of:
        return f"By the same rule as {system.alias_of}, so it is no separate evidence."
    decider = DeciderName.parse(name)
    settings = view.params.get("systems", {}).get(decider.system)
    if settings is None:
        return "Not recorded in the log."
    protocols = [ProtocolSettings.model_validate(protocol) for protocol in settings["protocols"]]
    protocol = next((each for each in protocols if each.label == decider.protocol), None)
    if protocol is None:
        return f"As deployed: {settings['deployed']} is given each case, and returns the decision."
    traits = [
        _PARADIGMS.get(protocol.paradigm, f"Discussion by {protocol.paradigm}."),
        f"Decided by judge ({settings['judge']})." if protocol.rule == "judge" else f"Decided by {protocol.rule}.",
        protocol.window and f"Members recall {counted(protocol.window, 'round')}.",
        settings["hide"] and f"Hidden: {listed(settings['hide'])}.",
        settings["fairness_instruction"] and "Has the fairness instruction.",
        settings["contrarian"] and f"{settings['contrarian']} is told to argue against the others.",
        not settings["peer_names"] and "Peers are unnamed.",
        settings["peer_order"] == "shuffled" and "Peers are heard in shuffled order.",
    ]
    return " ".join(str(trait) for trait in traits if trait)


def _application(name: str, entry: Record, lineage: Record | None) -> list[Block]:
    program, through = entry["model"] or " ".join(entry["command"]), listed(through_of(entry))
    text = (
        f"{program} ran unchanged on each case, and its calls to a model went through {through}. "
        "Its tools and its own code were not recorded."
    )
    if entry["allow_bypass"]:
        text += " It was allowed to decide without the proxy, so some of its calls may be missing."
    rows = [[agent, pattern, entry["answers"].get(agent, formats.DASH)] for agent, pattern in entry["agents"].items()]
    table = Table(f"The agents of {name}", ["Agent", "Its instructions match", "Its answer is read by"], rows)
    swapped = [
        (f"Texts swapped for {column}", "; ".join(f"“{one}” and “{other}”" for one, other in pairs))
        for column, pairs in entry["swap_text"].items()
    ]
    blocks: list[Block] = [Paragraph(text, lead=f"The application {name}."), _containment(entry, lineage)]
    return blocks + ([folded(table)] if rows else []) + ([Facts(swapped)] if swapped else [])


def _containment(entry: Record, lineage: Record | None) -> Paragraph:
    if not lineage or not lineage["containment"]:
        return Paragraph("None is on record, so it may have called other services unseen.", lead="Containment.")
    hosts = listed(["the proxy", "its own processes", *entry["allow_hosts"]], 40)
    passed = f"only {listed(entry['pass_env'], 40)}" if entry["pass_env"] else "none"
    means = _MEANS["hooks" if "hooks" in lineage["containment"] else "kernel"]
    text = f"It could reach {hosts}. Of the secrets in the user's environment it was given {passed}. {means} {_BEYOND}"
    if entry.get("reuse"):
        text += " One process took many cases, on its owner's word that it calls no model after it has answered."
    return Paragraph(text, lead="Containment.")


def _agent(name: str, entry: Record) -> list[str | Cell]:
    scores = entry["answer"] == "score" or (entry["answer"] is None and entry["provider"] == "local")
    answers = "scoring two words: a probability, and no reason" if scores else "writing"
    if entry["prompting"] != "plain":
        answers += f", with the {entry['prompting']} prompt"
    return [
        Cell(name, entry["model"] or ""),
        ", ".join(entry["features"]) if entry["features"] else "every feature that is not hidden",
        answers,
        entry["persona"] or formats.DASH,
    ]
