"""The providers, and a model's specification: its name, URL, key, context window and price."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.errors import ConfigurationError

DEFAULT_TIMEOUT = 600


@dataclass(frozen=True)
class Provider:
    """A provider's settings and defaults."""

    key_variable: str | None
    url_variable: str | None
    url: str | None
    context_tokens: int  # for a model whose own window is not known
    hosted: bool = False  # it needs a key, and has a price list

    @property
    def enabling_variable(self) -> str | None:
        """The setting that shows that the user has set this provider up."""
        return self.key_variable if self.hosted else self.url_variable


# With no model named, the first of these that has a key is used.
PROVIDERS = {
    "openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", 128_000, True),
    "anthropic": Provider(
        "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", 200_000, True
    ),
    "together": Provider(
        "TOGETHER_API_KEY", "TOGETHER_BASE_URL", "https://api-inference.together.ai", 32_768, True
    ),
    "gemini": Provider(
        "GEMINI_API_KEY",
        "GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        1_000_000,
        True,
    ),
    "ollama": Provider(None, "LLAMA_API_URL", "http://localhost:11434", 16_384),
    "compatible": Provider("WORKBENCH_API_KEY", "WORKBENCH_BASE_URL", None, 32_768),
    "recorded": Provider(None, None, None, 128_000),
}


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens. Cached input costs the same as other input unless `cached` is given."""

    input: float
    output: float
    cached: float | None = None


@dataclass(frozen=True)
class ModelSpec:
    """A model. `resolve` makes one from a name, and fills in the URL and key of one made by hand."""

    provider: str
    name: str
    url: str | None = field(default=None, repr=False, kw_only=True)  # it may hold a password
    key: str | None = field(default=None, repr=False, kw_only=True)
    key_variable: str | None = field(default=None, kw_only=True)  # the setting that holds the key
    context_tokens: int = field(default=0, kw_only=True)  # 0: the provider's default; Ollama's num_ctx
    sees_images: bool = field(default=False, kw_only=True)
    timeout: float = field(default=DEFAULT_TIMEOUT, kw_only=True)  # seconds for one reply
    price: Price | None = field(default=None, kw_only=True)  # None: from the price list, if it is there
    alias: str | None = field(default=None, kw_only=True)  # its name in the settings file
    # Sent with every request. In a header, ${NAME} stands for that setting.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False, kw_only=True)
    query: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False, kw_only=True)
    reasoning_effort: str | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            raise ConfigurationError(
                f"There is no provider {self.provider!r}. Choose from {', '.join(PROVIDERS)}."
            )
        if not self.name.strip():
            raise ConfigurationError(f"The model has no name. Write it as {self.provider}:NAME.")
        if self.context_tokens < 0 or not self.timeout > 0:
            raise ConfigurationError(f"The context size and time-out of {self.label} must be positive.")
        if not self.context_tokens:
            object.__setattr__(self, "context_tokens", PROVIDERS[self.provider].context_tokens)

    @property
    def label(self) -> str:
        """`provider:name`, for people and for totals."""
        return f"{self.provider}:{self.name}"

    @property
    def reference(self) -> str:
        """What to store so that `resolve` finds this model again, with its entry in the settings file."""
        return self.alias or self.label

    def __str__(self) -> str:
        return self.label
