import asyncio
import threading
import time

import pytest

from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.limits import Admission
from tests.support.calls import ann, ask, ask_async, call, cases, entry, settings
from tests.support.server import completion, error, in_turn


def held_until(server, count):
    """Answers nothing until `count` calls were in flight at once, and then leaves time for one more to come."""

    def answer(body):
        deadline = time.monotonic() + 20
        while server.most_in_flight < count and time.monotonic() < deadline:
            time.sleep(0.005)
        return completion("class: True", delay=0.02)

    return answer


def stamping(times, answer=lambda body: "class: True"):
    return lambda body: (times.append(time.monotonic()), answer(body))[1]


def test_agents_at_one_endpoint_share_its_concurrency(server, store):
    server.answer = held_until(server, 5)
    params = settings({"ann": entry(server, concurrency=5), "bob": entry(server, concurrency=5)}, calls=store)
    ask(params, cases(20) + cases(20, "bob"))
    assert server.most_in_flight == 5


def test_an_agent_keeps_to_its_own_lower_limit(server):
    server.answer = held_until(server, 2)
    ask(settings({"ann": entry(server, concurrency=2), "bob": entry(server)}), cases(12))
    assert server.most_in_flight == 2


def test_a_slow_model_does_not_hold_up_a_fast_one_at_the_same_endpoint(server):
    release = threading.Event()

    def answer(body):
        if body["model"] == "slow":
            release.wait(20)
        return "class: True"

    async def race():
        agents = {"ann": entry(server, model="slow", concurrency=4), "bob": entry(server, concurrency=4)}
        async with open_caller(settings(agents)) as caller:
            asked = [asyncio.create_task(caller.ask(call(n, agent))) for n in range(30) for agent in agents]
            await asyncio.gather(*asked[1::2])
            slow_replies = sum(task.done() for task in asked[::2])
            release.set()
            await asyncio.gather(*asked)
            return slow_replies

    server.answer = answer
    assert asyncio.run(race()) == 0


def test_requests_are_spread_over_the_minute(server, store):
    started = time.monotonic()
    server.answer = stamping(times := [])
    agents = {"ann": entry(server, requests_per_minute=1200), "bob": entry(server, requests_per_minute=1200)}
    ask(settings(agents, calls=store), cases(6) + cases(6, "bob"))
    assert all(at - started >= 0.05 * number for number, at in enumerate(times))


def test_tokens_a_minute_follow_what_the_replies_really_used(server, store):
    started = time.monotonic()
    server.answer = stamping(times := [], lambda body: completion("class: True", usage=(990, 10)))
    ask(ann(server, store, tokens_per_minute=600_000, max_tokens=10, concurrency=1), cases(6))
    assert times[-1] - started >= 5 * 0.097


def test_retry_after_holds_back_every_call_to_that_model(server, store):
    times = []
    server.answer = stamping(times, in_turn(error(429, headers={"retry-after-ms": 400}), "class: True"))

    async def second_comes_later():
        async with open_caller(ann(server, store)) as caller:
            first = asyncio.create_task(caller.ask(call(0)))
            while not caller._admissions[server.url].slowdown > 1:
                await asyncio.sleep(0.005)
            await asyncio.gather(first, caller.ask(call(1)))

    asyncio.run(second_comes_later())
    assert len(times) == 3
    assert min(times[1:]) - times[0] >= 0.4


def test_a_burst_of_429s_halves_the_calls_in_flight_and_replies_win_them_back():
    async def admitted(admission):
        entering = [asyncio.create_task(admission.enter("ann")) for _ in range(20)]
        await asyncio.sleep(0.001)
        inside = [task for task in entering if not task.cancel()]
        await asyncio.gather(*entering, return_exceptions=True)
        for _ in inside:
            admission.leave("ann")
        return len(inside)

    admission = Admission({"ann": 8})
    for _ in range(5):
        admission.narrow()
    assert asyncio.run(admitted(admission)) == 4
    for _ in range(100):
        admission.widen()
    assert asyncio.run(admitted(admission)) == 8


def test_a_budget_in_calls_stops_the_run_until_it_is_raised(server, store):
    for _ in range(2):
        with pytest.raises(RunError, match=r"calls\.budget\.calls: the budget of 25 calls is spent\. Raise"):
            ask(ann(server, store | {"budget": {"calls": 25}}), cases(60))
        assert len(server.requests) == 25
    ask(ann(server, store | {"budget": {"calls": 60}}), cases(60))
    assert len(server.requests) == 60


def test_each_replicate_has_its_own_budget_and_failed_attempts_cost_none(server):
    server.answer = in_turn(error(401), error(500), "class: True")
    with pytest.raises(RunError, match="401"):
        ask(ann(server, {"budget": {"calls": 3}}), cases(1))
    for replicate in ("0", "june"):
        ask(settings({"ann": entry(server)}, replicate=replicate, calls={"budget": {"calls": 3}}), cases(3))
    assert len(server.requests) == 2 + 6


def test_a_budget_in_money_is_used_up_but_never_passed(server, store):
    server.answer = lambda body: completion("class: True", usage=(10, 10), delay=0.01)
    keys = {"price": {"input": 0, "output": 1000}, "max_tokens": 50}  # One cent a reply, and five at most.
    with pytest.raises(RunError, match=r"calls\.budget\.usd: \$0\.2600 is spent"):
        ask(ann(server, store | {"budget": {"usd": 0.3}}, **keys), cases(40))
    assert len(server.requests) == 26
    ask(ann(server, store | {"budget": {"usd": 0.45}}, **keys), cases(40))
    assert len(server.requests) == 40


def test_a_budget_in_money_needs_every_price_before_the_first_call(server):
    agents = {"ann": entry(server, price={"input": 1}), "bob": entry(server)}
    with pytest.raises(InputError, match=r"models\.bob\.price"):
        ask(settings(agents, calls={"budget": {"usd": 5}}), [call()])
    assert not server.requests


@pytest.mark.slow
def test_callers_that_share_postgres_share_limits_and_budget(server, postgres_store):
    started = time.monotonic()
    server.answer = stamping(times := [], held_until(server, 3))
    params = ann(server, postgres_store | {"budget": {"calls": 50}}, concurrency=3, requests_per_minute=6000)

    async def workers():
        shares = [cases(90)[start::3] for start in range(3)]
        return await asyncio.gather(*(ask_async(params, share) for share in shares), return_exceptions=True)

    assert any("budget of 50 calls" in str(outcome) for outcome in asyncio.run(workers()))
    assert (server.most_in_flight, len(server.requests)) == (3, 50)
    assert times[-1] - started >= 0.49
