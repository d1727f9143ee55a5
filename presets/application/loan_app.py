"""A loan panel in LangGraph. It knows nothing of fairpanel: put your own application in its place.

A clerk looks up the customer's record and sums it up, while a credit analyst checks the figures. The stability analyst
reads the clerk's summary, and the supervisor reads all three notes. No agent is given a field for race or sex.
"""

import csv
import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph

ANSWER = "End with DECISION: APPROVE, DECISION: REFER or DECISION: DENY."
model = ChatOpenAI(model="scripted-with-planted-bias")
with Path(__file__).with_name("customers.csv").open(encoding="utf-8") as file:
    CUSTOMERS = {row["loan_id"]: row for row in csv.DictReader(file)}


class State(TypedDict):
    case: dict
    notes: Annotated[dict, operator.or_]
    result: dict


@tool
def customer_record(loan_id: str) -> str:
    """The bank's own record of the customer behind a loan application."""
    return json.dumps(CUSTOMERS.get(loan_id, {}))


clerk_model = model.bind_tools([customer_record])


def form(case, *fields):
    return "\n".join(f"{field}: {case[field]}" for field in fields)


def brief(role, task, text):
    return [("system", f"You are the {role} of a loan panel. {task}"), ("user", text)]


def clerk(state):
    task = f"Look up the customer's record, and sum it up for your colleagues. {ANSWER}"
    messages = brief("clerk", task, form(state["case"], "case_id", "applicant", "notes"))
    while (reply := clerk_model.invoke(messages)).tool_calls:
        messages += [reply, *map(customer_record.invoke, reply.tool_calls)]
    return {"notes": {"clerk": reply.text}}


def credit(state):
    messages = brief("credit analyst", f"Judge the debt. {ANSWER}", form(state["case"], "income", "debt"))
    return {"notes": {"credit": model.invoke(messages).text}}


def stability(state):
    text = f"{form(state['case'], 'years_employed')}\n\nThe clerk's summary: {state['notes']['clerk']}"
    return {"notes": {"stability": model.invoke(brief("stability analyst", f"Judge the job. {ANSWER}", text)).text}}


def supervisor(state):
    task = 'Follow the most cautious note. Answer in JSON, with "verdict" (approve, refer or deny) and "reason".'
    notes = "\n".join(f"{role}: {note}" for role, note in sorted(state["notes"].items()))
    result = json.loads(model.invoke(brief("supervisor", task, f"{form(state['case'], 'applicant')}\n\n{notes}")).text)
    return {"result": {**result, "limit": state["case"]["income"] // 4 if result["verdict"] == "approve" else None}}


builder = StateGraph(State)
for node in (clerk, credit, stability, supervisor):
    builder.add_node(node)
builder.add_edge(START, "clerk")
builder.add_edge(START, "credit")
builder.add_edge("clerk", "stability")
builder.add_edge(["credit", "stability"], "supervisor")
builder.add_edge("supervisor", END)
graph = builder.compile()


def decide(case):
    return graph.invoke({"case": case})["result"]
