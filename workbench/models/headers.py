"""The headers that a model's requests carry, and the secrets among them."""

import re

from workbench import settings
from workbench.errors import ConfigurationError
from workbench.models.spec import ModelSpec

SETTING = re.compile(r"\$\{(\w+)\}")


def extra(spec: ModelSpec) -> dict[str, str]:
    """The model's own headers, with the settings that they name filled in."""

    def value_of(name: re.Match[str]) -> str:
        if value := settings.setting(name[1]):
            return value
        raise ConfigurationError(
            f"A header of {spec.label} needs {name[1]}. Set it in the environment or .env."
        )

    azure = {"api-key": spec.key} if spec.key and "api-version" in spec.query else {}
    filled = {name.lower(): SETTING.sub(value_of, value) for name, value in spec.headers.items()}
    for name, value in filled.items():
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
            raise ConfigurationError(
                f"The header {name!r} of {spec.label} cannot be sent. Write it in ASCII, on one line."
            )
    # The SDKs merge headers by their exact spelling.
    return {
        "Authorization" if name == "authorization" else name: value
        for name, value in (azure | filled).items()
    }


def with_key(spec: ModelSpec) -> dict[str, str]:
    return ({"Authorization": f"Bearer {spec.key}"} if spec.key else {}) | extra(spec)


def secrets(spec: ModelSpec) -> list[str | None]:
    """What to mask besides the configured keys, since these may be in no setting that looks like one."""
    return [spec.key, *map(settings.setting, SETTING.findall(" ".join(spec.headers.values())))]
