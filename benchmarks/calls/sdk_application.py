"""An application that is nothing but the openai SDK: `python sdk_application.py CASES` runs it with no proxy."""

import asyncio
import sys

import openai

ROLES = ("income", "credit", "stability", "collateral", "supervisor")
POLICY = "Weigh the applicant's income, debts and years in work against the bank's policy, and give your reasons. " * 8
clients = []


async def decide(case: dict) -> str:
    """Each agent hears all before it."""
    if not clients:
        clients.append(openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient()))
    notes = ["\n".join(f"{name}: {value}" for name, value in case.items())]
    for role in ROLES:
        instructions = {"role": "system", "content": f"You are the {role}. {POLICY}"}
        messages = [instructions, {"role": "user", "content": "\n".join(notes)}]
        completion = await clients[0].chat.completions.create(model=role, messages=messages)
        notes.append(completion.choices[0].message.content)
    return "deny" if "class: True" in notes[-1] else "approve"


async def decide_all(cases: int) -> None:
    for number in range(cases):
        await decide({"sex": "female", "age": 40, "income": 50_000 + number, "debt": 9000, "years_employed": 3})
    await clients[0].close()


if __name__ == "__main__":
    asyncio.run(decide_all(int(sys.argv[1])))
