"""Stop before the call that would pass the budget. The account is kept in the store, one for each `replicate`."""

import asyncio
import math
from collections.abc import Iterable

from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.limits import likely_tokens
from fairpanel.models.calls.prices import cost
from fairpanel.models.interface import Reply, Request
from fairpanel.models.store.interface import Spending, Store
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams

_NO_CAP = Spending(math.inf, math.inf)
_ROUNDING = 1e-9


def check_prices(params: BaseParams, agents: Iterable[str]) -> None:
    for agent in agents if params.calls.budget.usd is not None else ():
        if cost(params.models[agent], 1, 1) is None:
            raise InputError(
                f"params.yaml, models.{agent}.price: a budget in money needs this model's price, which is not known. "
                "Give it in dollars for a million tokens, like {input: 0.5, output: 2}."
            )


class Account:
    """A call's likely cost is taken before it is sent, and put right when its reply comes."""

    def __init__(self, params: BaseParams, store: Store) -> None:
        self._budget, self._name, self._store = params.calls.budget, params.replicate, store
        calls, usd = self._budget.calls, self._budget.usd
        self._cap = Spending(math.inf if calls is None else calls, math.inf if usd is None else usd + _ROUNDING)

    async def reserve(self, entry: ModelSettings, request: Request) -> Spending | None:
        """Raises RunError if the budget has no room. None: there is no budget."""
        if self._cap == _NO_CAP:
            return None
        amount = Spending(1, self._likely_cost(entry, request))
        while True:
            # Calls in flight may turn out cheaper than what was taken for them, so only a refusal with none is final.
            final = not await self._store.has_reserves(self._name)
            if await self._store.reserve(self._name, amount, self._cap):
                return amount
            if final and not await self._store.has_reserves(self._name):
                raise self._exhausted(await self._store.spent(self._name))
            await asyncio.sleep(0.05)

    async def settle(self, entry: ModelSettings, reserved: Spending, reply: Reply | None) -> None:
        """With no reply the call is given back. With no token counts, the reserve stands."""
        if reply is None:
            change = Spending(-reserved.calls, -reserved.usd)
        elif reply.input_tokens is None or reply.output_tokens is None:
            change = Spending(0, 0)
        else:
            change = Spending(0, self._cost(entry, reply) - reserved.usd)
        await self._store.settle(self._name, change)

    def _exhausted(self, spent: Spending) -> RunError:
        if spent.calls >= self._cap.calls:
            key, state = "calls", f"the budget of {self._budget.calls:,} calls is spent"
        else:
            key, state = "usd", f"${spent.usd:.4f} is spent, and the next call could pass ${self._budget.usd:g}"
        return RunError(
            f"params.yaml, calls.budget.{key}: {state}. Raise the budget and run again: saved replies are kept."
        )

    def _likely_cost(self, entry: ModelSettings, request: Request) -> float:
        """The dearest way in which it may be billed: a tier can be refused, and writing to a cache costs extra."""
        if self._budget.usd is None:
            return 0.0
        read, written = likely_tokens(request)
        return max(
            cost(entry, read, written, tier=tier, cache_write=cached) or 0.0
            for tier in ("default", entry.service_tier)
            for cached in (0, read)
        )

    def _cost(self, entry: ModelSettings, reply: Reply) -> float:
        if self._budget.usd is None:
            return 0.0
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        hits, stored = reply.cache_read_tokens or 0, reply.cache_write_tokens or 0
        return cost(entry, read, written, tier=reply.service_tier, cache_read=hits, cache_write=stored) or 0.0
