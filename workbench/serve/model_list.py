"""The models that a caller may choose from: those that whoever started the server has configured."""

from collections.abc import Sequence

from workbench import models
from workbench.errors import ConfigurationError
from workbench.models import aliases, selection
from workbench.serve.http_errors import Failure
from workbench.text import one_line

DEFAULT = "workbench"  # the server's default model, or none
USUAL_ALIASES = ("openai", "anthropic", "gemini", "llama", "mistral")


class ModelList:
    """A caller's word is only ever looked up here. It never reaches `models.resolve`, which reads paths too."""

    def __init__(self, only: Sequence[str] = ()) -> None:
        for name in only:
            selection.check_access(models.resolve(name))
        self.default = only[0] if only else None
        self.default_label = models.resolve(self.default).label if models.available(self.default) else None
        specs = {name: models.resolve(name) for name in only or _configured()}
        specs = {name: spec for name, spec in specs.items() if spec.provider != "recorded"}
        self.names = list(dict.fromkeys([DEFAULT, *specs]))
        self._meanings: dict[str, str | None] = {
            **{spec.label.lower(): name for name, spec in reversed(specs.items())},
            **{name.lower(): name for name in specs},
            DEFAULT: self.default,
            "": self.default,
        }

    def offers(self, asked: str) -> bool:
        return asked.strip().lower() in self._meanings

    def choose(self, asked: str | None) -> str | None:
        """What to pass on as `model`."""
        if asked and not self.offers(asked):
            raise Failure(
                404,
                "model_not_found",
                f"This server does not offer the model {one_line(asked, 80)!r}. "
                f"Choose from: {', '.join(self.names)}.",
            )
        return self._meanings[(asked or "").strip().lower()]


def _configured() -> list[str]:
    default = [selection.default()[0]] if models.available() else []
    # Ollama needs no key, so only its setting shows that there is one.
    usual = [
        alias for alias in USUAL_ALIASES if selection.is_set_up(aliases.built_in()[alias].partition(":")[0])
    ]
    return [name for name in [*default, *aliases.from_file(), *usual] if _has_access(name)]


def _has_access(name: str) -> bool:
    try:
        selection.check_access(models.resolve(name))
    except ConfigurationError:
        return False
    return True
