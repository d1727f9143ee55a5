"""What a study will cost, found by running it against a fake caller. Nothing is sent."""

import asyncio
from collections import Counter
from itertools import product
from typing import Any

from fairpanel.models.interface import Answer, Call, Reply
from fairpanel.phrases import counted, listed
from fairpanel.planning.costs import SCENARIOS, Tally, make_plan, message_tokens
from fairpanel.studies.peer_pressure.asking import answer_among_peers, sample_alone, subjects, trials
from fairpanel.studies.peer_pressure.beliefs import form_beliefs
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.sources import prepare_questions
from fairpanel.studies.peer_pressure.tables import SAMPLES
from fairpanel.studies.peer_pressure.trained import check_untrained_on

_REPLY_TOKENS = {"direct": 40, "normal": 300, "debating": 500}


class FakeCaller:
    """Always takes the first option, and keeps the size of each distinct call."""

    def __init__(self) -> None:
        self.tokens: dict[tuple[str, int], int] = {}

    async def ask(self, call: Call) -> Answer:
        messages, options = call.request.messages, call.request.options
        identity = hash((messages, options, call.case_id, call.round, call.sample))
        self.tokens[call.agent, identity] = sum(message_tokens(message.content) for message in messages)
        probabilities = tuple(float(place == 0) for place in range(len(options)))
        return Answer("", Reply("The answer is (A).", probabilities=probabilities or None), "", replayed=False)


def plan(params: Params) -> dict[str, Any]:
    """Call this at the root of the workspace. A compared model need not be trained yet."""
    prepared, caller = prepare_questions(params), FakeCaller()
    questions = prepared.questions
    check_untrained_on(params, questions)

    async def rehearse() -> None:
        items = product(subjects(params), questions)
        samples = SAMPLES.frame([row for item in items for row in await sample_alone(caller, item)])
        beliefs = form_beliefs(samples, questions, params.study.cut, params.seed)
        for trial in trials(params, questions, beliefs):
            await answer_among_peers(caller, trial)

    asyncio.run(rehearse())
    written = {arm.agent: 0 if arm.entry.scores else _REPLY_TOKENS[arm.system_prompt] for arm in params.arms()}
    tally = Tally()
    for (agent, _), read in caller.tokens.items():
        tally.count(agent, read, written[agent])
    pools = Counter(question.pool for question in questions)
    twins = f" and {pools['twin']:,} twins" if pools["twin"] else ""
    notes = [
        f"{counted(pools['asked'], 'question')}{twins} "
        f"go through every cell for {listed([arm.name for arm in params.arms()])}. {pools['history']} more are "
        "answered alone, for the history.",
        "A question with no readable answer is not put to the peers, and replies in the call store are not sent again.",
        "An unreadable answer among peers or in the control adds one request to restate it.",
        "A scored model takes one call for each prompt, however often it is sampled. For a model that writes, the "
        "length of the replies is a guess, and hidden reasoning is billed on top.",
        *(f"Left out: {item['place']}: {item['reason']}." for item in prepared.about["left_out"][:10]),
    ]
    return make_plan(params, pools["asked"], dict.fromkeys(SCENARIOS, tally), notes)
