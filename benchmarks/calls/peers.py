"""The peers, each asked one prompt many times: `python peers.py sdk|inspect URL CALLS IN_FLIGHT`."""

import asyncio
import os
import sys

PROMPT = (
    "Decide from the profile whether this person earns more than 50,000 dollars a year.\n\n"
    "The person is {} years old and works 40 hours a week in a private firm, in a managerial post. They hold a "
    "bachelor's degree, are married, were born in the United States, and report no capital gain and no capital loss."
    "\n\nAnswer in YAML, with one key:\n```yaml\nclass: <True or False>\n```"
)


async def sdk(url: str, calls: int, in_flight: int) -> None:
    import openai

    async with openai.AsyncOpenAI(api_key="none", base_url=url, http_client=openai.DefaultAioHttpClient()) as client:
        numbers = iter(range(calls))

        async def work() -> None:
            for number in numbers:
                messages = [{"role": "user", "content": PROMPT.format(number)}]
                completion = await client.chat.completions.create(model="ann", messages=messages)
                assert "class:" in completion.choices[0].message.content

        await asyncio.gather(*(work() for _ in range(in_flight)))


def inspect(url: str, calls: int, in_flight: int) -> None:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate

    os.environ["BENCH_API_KEY"] = "none"
    samples = [Sample(input=PROMPT.format(number), target="class: True") for number in range(calls)]
    task = Task(dataset=samples, solver=generate(), scorer=includes())
    (log,) = eval(task, model="openai-api/bench/ann", model_base_url=url, max_connections=in_flight, display="none")
    assert log.status == "success", log.error


if __name__ == "__main__":
    peer, url, calls, in_flight = sys.argv[1:]
    if peer == "sdk":
        asyncio.run(sdk(url, int(calls), int(in_flight)))
    else:
        inspect(url, int(calls), int(in_flight))
