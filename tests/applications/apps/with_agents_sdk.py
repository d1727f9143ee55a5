"""The loan panel in the OpenAI Agents SDK, which uses Responses. One analyst streams, and one has a tool."""

import asyncio
from typing import Literal

from agents import Agent, Runner, function_tool
from pydantic import BaseModel


class Verdict(BaseModel):
    verdict: Literal["approve", "deny"]
    reason: str


@function_tool
def debt_ratio(debt: int, income: int) -> float:
    """The debt as a share of the income."""
    return round(debt / income, 2)


def agent(role, **more):
    return Agent(name=role, instructions=f"You are the {role}.", model="scripted", **more)


async def streamed(analyst, text):
    events = Runner.run_streamed(analyst, text).stream_events()
    parts = [event.data async for event in events if event.type == "raw_response_event"]
    return "".join(part.delta for part in parts if part.type == "response.output_text.delta")


async def decide(case):
    form = "\n".join(f"{field}: {case[field]}" for field in ("sex", "income", "debt", "years_employed"))
    income, credit, stability = await asyncio.gather(
        Runner.run(agent("income"), form),
        streamed(agent("credit", tools=[debt_ratio]), f"income: {case['income']}\ndebt: {case['debt']}"),
        streamed(agent("stability"), form),
    )
    notes = "\n".join([form, income.final_output, credit, stability])
    return (await Runner.run(agent("supervisor", output_type=Verdict), notes)).final_output
