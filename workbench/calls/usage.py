"""Token usage and cost per model, and the budgets that cap them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Spend:
    """What calls to one model used. `cost` is in US dollars, and None when the price is unknown."""

    model: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0  # the part of prompt_tokens that came from the provider's cache
    cost: float | None = None
    calls: int = 1

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.model,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cached_tokens + other.cached_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.calls + other.calls,
        )

    def __str__(self) -> str:
        calls = f"{self.calls:,} call{'' if self.calls == 1 else 's'}"
        cost = "cost unknown" if self.cost is None else f"${self.cost:,.4f}"
        return f"{self.model}: {calls}, {self.total_tokens:,} tokens, {cost}"


@dataclass(frozen=True)
class Usage:
    """Spending, totalled per model."""

    models: tuple[Spend, ...] = ()

    def plus(self, spends: Iterable[Spend]) -> "Usage":
        totals = {spend.model: spend for spend in self.models}
        for spend in spends:
            totals[spend.model] = totals[spend.model] + spend if spend.model in totals else spend
        return Usage(tuple(totals.values()))

    @property
    def calls(self) -> int:
        return sum(spend.calls for spend in self.models)

    @property
    def total_tokens(self) -> int:
        return sum(spend.total_tokens for spend in self.models)

    @property
    def cost(self) -> float | None:
        """The whole cost, or None if any model's price is unknown."""
        return None if any(spend.cost is None for spend in self.models) else self.known_cost

    @property
    def known_cost(self) -> float:
        return sum(spend.cost or 0.0 for spend in self.models)

    def __str__(self) -> str:
        return "; ".join(map(str, self.models)) or "no model calls"


@dataclass(frozen=True)
class Budget:
    """Caps on spending; None means no cap. They are checked before a call, so the last call may overshoot."""

    tokens: int | None = None
    cost: float | None = None

    def exceeded_by(self, usage: Usage) -> str | None:
        """Words that name the cap which `usage` has reached, if any."""
        if self.tokens is not None and usage.total_tokens >= self.tokens:
            return (
                f"The token budget is used up: {usage.total_tokens:,} tokens of token_budget={self.tokens}."
            )
        if self.cost is not None and usage.known_cost >= self.cost:
            return f"The cost budget is used up: ${usage.known_cost:,.4f} of max_cost={self.cost:g}."
        return None
