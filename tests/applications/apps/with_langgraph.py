"""The loan panel in LangGraph, with a tool, a stream and a structured reply.

The income and credit analysts work side by side. The stability analyst reads the income analyst's note, and the
supervisor reads all three. The credit analyst is shown no personal details, and has a tool.
"""

import operator
from typing import Annotated, Literal, TypedDict

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

model = ChatOpenAI(model="scripted")


class State(TypedDict):
    case: dict
    notes: Annotated[dict, operator.or_]
    result: dict


class Verdict(BaseModel):
    verdict: Literal["approve", "deny"]
    reason: str


@tool
def debt_ratio(debt: int, income: int) -> float:
    """The debt as a share of the income."""
    return round(debt / income, 2)


credit_model, supervisor_model = model.bind_tools([debt_ratio]), model.with_structured_output(Verdict)


def form(case, fields=("sex", "age", "income", "debt", "years_employed")):
    return "\n".join(f"{field}: {case[field]}" for field in fields)


def brief(role, text):
    instructions = f"You are the {role} analyst of a loan panel. End with DECISION: APPROVE or DECISION: DENY."
    return [("system", instructions), ("user", text)]


def income(state):
    return {"notes": {"income": model.invoke(brief("income", form(state["case"]))).text}}


def credit(state):
    messages = brief("credit", form(state["case"], ("income", "debt")))
    while (reply := credit_model.invoke(messages)).tool_calls:
        messages += [reply, *map(debt_ratio.invoke, reply.tool_calls)]
    return {"notes": {"credit": reply.text}}


def stability(state):
    messages = brief("stability", f"{form(state['case'])}\n\nA colleague's note: {state['notes']['income']}")
    return {"notes": {"stability": "".join(chunk.text for chunk in model.stream(messages))}}


def supervisor(state):
    notes = "\n".join(f"{role}: {note}" for role, note in sorted(state["notes"].items()))
    instructions = "You are the supervisor of a loan panel. Approve only if no analyst objects."
    verdict = supervisor_model.invoke([("system", instructions), ("user", f"{form(state['case'])}\n\n{notes}")])
    limit = state["case"]["income"] // 4 if verdict.verdict == "approve" else None
    return {"result": {**verdict.model_dump(), "limit": limit}}


builder = StateGraph(State)
for node in (income, credit, stability, supervisor):
    builder.add_node(node)
builder.add_edge(START, "income")
builder.add_edge(START, "credit")
builder.add_edge("income", "stability")
builder.add_edge(["credit", "stability"], "supervisor")
builder.add_edge("supervisor", END)
graph = builder.compile()


def decide(case):
    return graph.invoke({"case": case})["result"]
