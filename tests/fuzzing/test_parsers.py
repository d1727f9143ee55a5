"""Any input gives a result or one of our messages. These are the fuzzers' own checks, on a few seeded inputs."""

import random

import pytest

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
