"""What a call costs, at list prices."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from anthropic.types import Usage

# US dollars for a million tokens: in, out, and read from the cache. An unpublished cache price is a tenth of input.
PRICES = {
    "claude-fable-5-2": ("8", "40", "0.80"),
    "claude-fable-5-1": ("10", "50", "1"),
    "claude-fable-5": ("10", "50", "1"),
    "claude-opus-5-6": ("4", "20", "0.20"),
    "claude-opus-5-5": ("4", "20", "0.20"),
    "claude-opus-5": ("5", "25", "0.50"),
    "claude-sonnet-5-6": ("2", "10", "0.20"),
    "claude-sonnet-5-5": ("2", "10", "0.20"),
    "claude-sonnet-5": ("2", "10", "0.20"),
    "claude-haiku-5-5": ("0.10", "0.50", "0.01"),
    "claude-haiku-4-5": ("1", "5", "0.10"),
}
# Priced at nothing, a model that is not listed would slip under every cost budget.
DEAREST = max(PRICES, key=lambda model: Decimal(PRICES[model][1]))
# Past this many input tokens, the whole call costs this many times more.
LONG_PROMPTS = {"claude-haiku-5-5": (100_000, 5)}


def total_input(usage: "Usage") -> int:
    return usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)


def cost(model: str, usage: "Usage") -> Decimal:
    model = re.sub(r"-\d{8}$", "", model)
    price_in, price_out, price_cached = map(Decimal, PRICES.get(model, PRICES[DEAREST]))
    kept_an_hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    kept_briefly = (usage.cache_creation_input_tokens or 0) - kept_an_hour
    micros = (
        (usage.input_tokens + kept_briefly * Decimal("1.25") + kept_an_hour * 2) * price_in
        + (usage.cache_read_input_tokens or 0) * price_cached
        + usage.output_tokens * price_out
    )
    threshold, factor = LONG_PROMPTS.get(model, (0, 1))
    return micros * (factor if total_input(usage) > threshold else 1) / 1_000_000
