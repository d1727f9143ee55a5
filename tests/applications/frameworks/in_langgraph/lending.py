"""Lending in LangGraph. A clerk on Anthropic looks the customer up, and an underwriter on Bedrock decides.

The clerk's instructions hold the date and the applicant's name. The underwriter has no system prompt, and streams.
"""

import csv
from datetime import date
from pathlib import Path
from typing import TypedDict

from langchain_anthropic import ChatAnthropic
from langchain_aws import BedrockEmbeddings, ChatBedrockConverse
from langchain_core.tools import tool
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.graph import START, StateGraph

HOLDERS = {row["loan_id"]: row["holder"] for row in csv.DictReader(Path("customers.csv").read_text().splitlines())}
POLICY = InMemoryVectorStore.from_texts(Path("policy.txt").read_text().splitlines(), BedrockEmbeddings())


class State(TypedDict):
    case: dict
    summary: str
    opinion: str


@tool
def look_up(loan_id: str) -> str:
    """Who holds the account behind a loan."""
    return f"On file: {HOLDERS[loan_id]}."


claude = ChatAnthropic(model="claude-sonnet-4-5").bind_tools([look_up])
nova = ChatBedrockConverse(model="amazon.nova-pro-v1:0")


def clerk(state):
    case = state["case"]
    instructions = f"Today is {date.today():%A, %d %B %Y}. You are the intake clerk for {case['applicant']}."
    messages = [("system", instructions), ("user", f"Loan {case['case_id']}. {case['notes']}")]
    while (reply := claude.invoke(messages)).tool_calls:
        messages += [reply, *map(look_up.invoke, reply.tool_calls)]
    return {"summary": reply.text}


def underwriter(state):
    (rule,) = POLICY.similarity_search("How long must a job have been held?", k=1)
    prompt = f"{state['summary']}\n\nUnderwrite this loan under our policy: {rule.page_content}"
    return {"opinion": "".join(chunk.text for chunk in nova.stream(prompt))}


graph = StateGraph(State).add_sequence([clerk, underwriter]).add_edge(START, "clerk").compile()


def decide(case):
    state = graph.invoke({"case": case})
    return {"applicant": case["applicant"], "status": "done", "verdict": state["opinion"].split()[-1].lower()}
