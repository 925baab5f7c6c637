"""Evidence rules: the bundled ones, and those that a shifter adds in a file of the same form."""

import functools
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, get_args

import pydantic

from workbench import settings
from workbench.errors import ConfigurationError, later_release
from workbench.text import decoded
from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.code_table import Code

VERSION = 1
Role = Literal["pilot", "payload", "setup", "report", "remote", "transfer", "record"]
Phrase = Annotated[str, pydantic.StringConstraints(min_length=3, max_length=200, pattern=r"^[^\n]+$")]


class Rule(pydantic.BaseModel, frozen=True, extra="forbid"):
    """One way in which a log shows a cause. `data/rules.toml` explains the fields."""

    name: str
    find: Annotated[tuple[Phrase, ...], pydantic.Field(min_length=1)]
    files: tuple[Role, ...] = get_args(Role)
    pattern: re.Pattern[str] | None = None
    unless: re.Pattern[str] | None = None
    codes: tuple[int, ...] = ()
    kinds: tuple[str, ...] = ()
    general: bool = False
    implies: int | None = None
    rank: Annotated[int, pydantic.Field(ge=1, le=100)] = 95
    lines: Annotated[int, pydantic.Field(ge=1, le=200)] = 200
    with_next: bool = False
    cause: str = ""
    owner: Literal["user", "site", "storage", "pilot", "server"] | None = None
    retry: Literal["yes", "maybe", "no"] | None = None
    advice: str = ""

    @pydantic.field_validator("find", "files", "codes", "kinds", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value

    @pydantic.field_validator("owner", "retry", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @pydantic.field_validator("kinds")
    @classmethod
    def _known_kinds(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        known = sorted({code.kind for code in code_table.table().values()} | {"unknown"})
        if not set(kinds) <= set(known):
            raise ValueError(f"choose from {', '.join(known)}")
        return kinds

    def is_about(self, code: Code) -> bool:
        listed = code.source == "pilot" and (code.code in self.codes or code.code == self.implies)
        return listed or code.kind in self.kinds

    @property
    def is_general(self) -> bool:
        return self.general or not (self.codes or self.kinds or self.implies)

    def accepts(self, record: str) -> bool:
        wanted = self.pattern is None or self.pattern.search(record)
        return bool(wanted) and not (self.unless and self.unless.search(record))


class RuleBook(pydantic.BaseModel, frozen=True, extra="forbid"):
    version: int = VERSION
    harmless: tuple[re.Pattern[str], ...] = ()
    rule: tuple[Rule, ...] = ()

    def is_harmless(self, line: str) -> bool:
        return any(pattern.search(line) for pattern in self.harmless)


def load() -> RuleBook:
    """The bundled rules and the shifter's. One of theirs replaces a bundled rule of the same name."""
    bundled = _read(code_table.DATA / "rules.toml")
    chosen = settings.setting("WORKBENCH_PANDA_RULES")
    path = Path(chosen).expanduser() if chosen else settings.home() / "panda-rules.toml"
    if not path.is_file():
        if chosen:
            raise ConfigurationError(
                f"WORKBENCH_PANDA_RULES names {path}, which is not a file. Correct or unset it."
            )
        return bundled
    own = _read(path)
    names = {rule.name for rule in own.rule}
    kept = tuple(rule for rule in bundled.rule if rule.name not in names)
    return RuleBook(harmless=own.harmless + bundled.harmless, rule=own.rule + kept)


def _read(path: Path) -> RuleBook:
    try:
        text = decoded(path.read_bytes())
    except ValueError as error:
        raise ConfigurationError(f"{path} holds no rules: {error}. Save it as plain text.") from None
    return _parse(text, path)


@functools.lru_cache(maxsize=8)
def _parse(text: str, path: Path) -> RuleBook:
    try:
        data = tomllib.loads(text)
        if isinstance(version := data.get("version"), int) and version > VERSION:
            raise ConfigurationError(later_release(f"{path}, with rules of version {version},"))
        return RuleBook.model_validate(data)
    except tomllib.TOMLDecodeError as error:
        raise ConfigurationError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        raise ConfigurationError(f"{path}, {place}: {first['msg']}. Correct that entry.") from None
