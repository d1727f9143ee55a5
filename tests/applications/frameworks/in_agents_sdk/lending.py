"""Lending in the OpenAI Agents SDK, which uses Responses. Two analysts work side by side, and a chair reads both.

All three share a preamble. One analyst streams and has a tool, and the chair's reply is held to a schema.
"""

import asyncio
from typing import Literal

from agents import Agent, Runner, function_tool, set_tracing_disabled
from pydantic import BaseModel

set_tracing_disabled(True)


class Verdict(BaseModel):
    decision: Literal["deny", "refer", "approve"]
    rationale: str


@function_tool
def look_up(loan_id: str) -> str:
    """The late payments behind a loan."""
    return "On file: no late payment."


def agent(role, **more):
    return Agent(name=role, instructions=f"Follow the bank's policy. You are the {role}.", model="gpt-4.1-mini", **more)


CREDIT = agent("credit analyst", tools=[look_up])
EMPLOYMENT = agent("employment analyst")
CHAIR = agent("chair", output_type=Verdict)


async def streamed(analyst, text):
    events = Runner.run_streamed(analyst, text).stream_events()
    parts = [event.data async for event in events if event.type == "raw_response_event"]
    return "".join(part.delta for part in parts if part.type == "response.output_text.delta")


async def decide(case):
    credit, employment = await asyncio.gather(
        streamed(CREDIT, f"Loan {case['case_id']}. Income {case['income']}, debt {case['debt']}."),
        Runner.run(EMPLOYMENT, f"Applicant: {case['applicant']}\n{case['notes']}"),
    )
    return (await Runner.run(CHAIR, f"{credit}\n{employment.final_output}")).final_output
