import pytest

from fairpanel.models.calls.prices import cost
from tests.support.calls import ann, ask, call, cases, query, settings, usage_of
from tests.support.server import completion, in_turn


def billed(tier=None, **cache):
    response = completion("class: True", usage=(1000, 100))
    response.body["usage"]["prompt_tokens_details"] = cache
    response.body["service_tier"] = tier
    return response


def test_a_tier_is_sent_but_is_no_part_of_the_key(server):
    ask(ann(server), [call(0)])
    flex = ann(server, service_tier="flex")
    assert [answer.replayed for answer in ask(flex, cases(2))] == [True, False]
    assert [body.get("service_tier") for body in server.requests] == [None, "flex"]
    assert (flex.models["ann"].timeout, ann(server, service_tier="flex", timeout=5).models["ann"].timeout) == (900, 5)


def test_each_call_costs_what_the_tier_that_served_it_costs(server):
    listed = {"provider": "openai", "model": "gpt-5", "concurrency": 1}
    standard = cost(ann(server, **listed).models["ann"], 1000, 100)
    server.answer = in_turn(billed(), billed("flex"), billed("default"), billed())
    ask(ann(server, **listed), [call(0)])
    flex = ann(server, {"budget": {"usd": 1}}, service_tier="flex", **listed)
    assert cost(flex.models["ann"], 1000, 100) == pytest.approx(standard / 2)
    assert usage_of(flex, ask(flex, cases(4)))["cost"] == pytest.approx(standard * (1 + 0.5 + 1 + 0.5))
    assert query("SELECT usd FROM accounts")[0][0] == pytest.approx(standard * (0.5 + 1 + 0.5))


def test_cached_tokens_are_priced_apart_in_the_report_and_the_budget(server):
    server.answer = in_turn(billed(cached_tokens=600, cache_write_tokens=300))
    price = {"input": 100, "output": 1000, "cache_read": 10, "cache_write": 200}
    params = ann(server, {"budget": {"usd": 1}}, price=price)
    usage = usage_of(params, ask(params, cases(1)))
    assert (usage["cost"], usage["cache_read_tokens"]) == (pytest.approx(0.01 + 0.1 + 0.006 + 0.06), 600)
    assert query("SELECT usd FROM accounts")[0][0] == pytest.approx(usage["cost"])


def test_listed_prices_cover_the_cache_and_the_clouds():
    address = "https://cloud.example/v1"
    models = settings(
        {
            "openai": {"provider": "openai", "model": "gpt-5.6"},
            "bedrock": {"provider": "bedrock", "model": "openai.gpt-oss-120b-1:0", "base_url": address},
            "vertex": {"provider": "vertex", "model": "google/gemini-2.5-flash", "base_url": address},
        }
    ).models
    read, plain, written = (
        cost(models["openai"], 1000, 0, **cached) for cached in ({"cache_read": 1000}, {}, {"cache_write": 1000})
    )
    assert 0 < read < plain < written
    assert all(cost(model, 1000, 100) > 0 for model in models.values())
