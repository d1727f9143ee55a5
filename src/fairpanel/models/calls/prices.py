"""What calls cost, from the agent's own `price` or from the list that ships with genai-prices."""

from datetime import UTC, datetime
from functools import lru_cache

from fairpanel.settings.models import ModelSettings, Price
from fairpanel.settings.providers import PROVIDERS

_SAMPLE_TOKENS = 1000  # Far below where the dearer tiers for long prompts begin.
_MILLION = 1e6
_REROUTED, _BEFORE_REROUTING = ("gemini-2.5-pro", "gemini-2.5-flash"), datetime(2026, 11, 30, tzinfo=UTC)
"""The Gemini API and Vertex share one list. Since that day, only the first bills these as other models."""


def cost(
    entry: ModelSettings,
    input_tokens: float,
    output_tokens: float,
    calls: float = 1,
    *,
    tier: str | None = None,
    cache_read: float = 0,
    cache_write: float = 0,
) -> float | None:
    """US dollars for `calls` calls with these tokens in all, at `tier` or else the agent's own. None if unknown.

    `cache_read` and `cache_write` are the parts of the input that came from, and went to, the provider's prompt cache.
    """
    if (price := entry.price or _list_price(entry, tier or entry.service_tier or "default")) is None:
        return None
    read = min(cache_read, input_tokens)
    written = min(cache_write, input_tokens - read)
    for_tokens = (
        (input_tokens - read - written) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + output_tokens * price.output
    )
    return for_tokens / _MILLION + price.call * calls


def priced_as(entry: ModelSettings, model: object) -> ModelSettings:
    """The entry for a call in which an application names the model. One with no listed price costs as the entry's."""
    if not isinstance(model, str) or model == entry.model:
        return entry
    named = entry.model_copy(update={"model": model})
    return entry if cost(named, 1, 1) is None and cost(entry, 1, 1) is not None else named


def _list_price(entry: ModelSettings, tier: str) -> Price | None:
    if entry.provider == "local":
        return Price()
    preset = PROVIDERS.get(entry.provider)
    if preset is None or preset.price_list is None:
        return None
    if entry.provider != "vertex":
        return _listed(preset.price_list, entry.model, tier, None)
    model = entry.model.removeprefix("google/")
    price = _listed(preset.price_list, model, tier, _BEFORE_REROUTING if model.startswith(_REROUTED) else None)
    return price if price and price.input else None  # What the Gemini API gives away, Vertex does not.


@lru_cache
def _listed(price_list: str, model: str, tier: str, date: datetime | None) -> Price | None:
    """A tier that the list does not have for this model costs the standard price."""
    from genai_prices import Usage, calc_price

    def rate(*counts: str) -> float:
        usage = Usage(**dict.fromkeys(counts, _SAMPLE_TOKENS))
        price = calc_price(
            usage, model, provider_id=price_list, price_context={"service_tier": tier}, genai_request_timestamp=date
        )
        return float(price.input_price + price.output_price) / _SAMPLE_TOKENS * _MILLION

    try:
        return Price(
            input=rate("input_tokens"),
            output=rate("output_tokens"),
            cache_read=rate("input_tokens", "cache_read_tokens"),
            cache_write=rate("input_tokens", "cache_write_tokens"),
        )
    except LookupError:
        return None
