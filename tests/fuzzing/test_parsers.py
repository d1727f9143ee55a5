"""Any input gives a result or one of our messages. These are the fuzzers' own checks, on a few seeded inputs."""

import json
import random

import pytest

from fairpanel.applications import endpoints
from fairpanel.applications.endpoints import find_endpoint
from fairpanel.models.wires import Wire
from fuzz import proxy, replies, traces
from fuzz.mutation import mutated


@pytest.mark.parametrize(("target", "count"), [(traces, 150), (replies, 300), (proxy, 150)])
def test_changed_inputs_give_a_result_or_a_message(target, count):
    dice = random.Random(0)
    seeds = target.seeds()
    for number in range(count):
        data = seeds[number % len(seeds)]
        for _ in range(number // len(seeds) % 4):
            data = mutated(data, dice, target.WORDS)
        target.run(data)


def test_the_proxys_seeds_reach_every_wire():
    lines = (seed.decode().split("\n") for seed in proxy.seeds())
    reached = {find_endpoint("POST", path.partition("?")[0], json.loads(body)).wire.name for path, body, _ in lines}
    assert reached == {wire.name for wire in vars(endpoints).values() if isinstance(wire, Wire)}
