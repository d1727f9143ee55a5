"""What calls cost, from the agent's own `price` or from the list that ships with genai-prices."""

from functools import lru_cache

from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS

_SAMPLE_TOKENS = 1000  # Far below where the dearer tiers for long prompts begin.


def cost(entry: ModelSettings, input_tokens: float, output_tokens: float, calls: float = 1) -> float | None:
    """US dollars for `calls` calls with these tokens in all, at list price with no discount. None if unknown."""
    if price := entry.price:
        return (price.input * input_tokens + price.output * output_tokens) / 1e6 + price.call * calls
    if entry.provider == "local":
        return 0.0
    preset = PROVIDERS.get(entry.provider)
    rates = _listed(preset.price_list, entry.model) if preset and preset.price_list else None
    return None if rates is None else rates[0] * input_tokens + rates[1] * output_tokens


@lru_cache
def _listed(price_list: str, model: str) -> tuple[float, float] | None:
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(
            Usage(input_tokens=_SAMPLE_TOKENS, output_tokens=_SAMPLE_TOKENS), model, provider_id=price_list
        )
    except LookupError:
        return None
    return float(price.input_price) / _SAMPLE_TOKENS, float(price.output_price) / _SAMPLE_TOKENS
