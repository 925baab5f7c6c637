"""The services' addresses and the read token, from where FOXDEN's own client keeps them."""

import base64
import datetime
import json
import os
from pathlib import Path
from typing import NamedTuple

from workbench import settings
from workbench.errors import ConfigurationError
from workbench.text import decoded
from workbench.tools.foxden import configuration

CONFIG_FILE, TOKEN_FILE = "~/.foxden.yaml", "~/.foxden.read.token"
_LARGEST_TOKEN = 20_000


class Service(NamedTuple):
    title: str  # with `Url` after it, its key in FOXDEN's file
    setting: str

    @property
    def how_to_set(self) -> str:
        return f"{self.setting}, or Services.{self.title}Url in {CONFIG_FILE}"


METADATA = Service("MetaData", "WORKBENCH_FOXDEN_METADATA_URL")
FILES = Service("DataManagement", "WORKBENCH_FOXDEN_FILES_URL")
PROVENANCE = Service("DataBookkeeping", "WORKBENCH_FOXDEN_PROVENANCE_URL")
SERVICES = (METADATA, FILES, PROVENANCE)


def address(service: Service) -> str:
    """The service's URL, from the environment or else from FOXDEN's file. Empty if neither has it."""
    if url := _checked(settings.setting(service.setting), service.setting):
        return url
    in_file = _in_file()
    # A search of one FOXDEN must not be paired with the files of another.
    searched = _checked(settings.setting(METADATA.setting), METADATA.setting)
    return in_file[service] if searched in ("", in_file[METADATA]) or not in_file[METADATA] else ""


def _in_file() -> dict[Service, str]:
    named = settings.setting("FOXDEN_CONFIG")
    path = Path(named or CONFIG_FILE).expanduser()
    urls = configuration.section(configuration.read(path), "services", path) if named or path.exists() else {}
    return {
        service: _checked(urls.get(f"{service.title}url".lower()), f"{service.title}Url in {path}")
        for service in SERVICES
    }


def _checked(url: object, where: str) -> str:
    text = str(url or "").strip().rstrip("/")
    if text and not text.lower().startswith(("http://", "https://")):
        raise ConfigurationError(f"{where} must start with http:// or https://. Correct it.")
    return text


class Token(NamedTuple):
    """`value` is empty if there is no token. `origin` is the file or setting that should hold it."""

    value: str
    origin: str
    in_file: bool

    def __repr__(self) -> str:
        return f"<the token in {self.origin}>"

    @property
    def remedy(self) -> str:
        """What to do if it is refused."""
        if not self.value:
            state = f"There is no token in {self.origin}."
        elif (expiry := self._expiry()) and expiry < datetime.datetime.now(datetime.UTC):
            state = f"The token in {self.origin} expired at {expiry:%Y-%m-%d %H:%M} UTC."
        else:
            state = f"The token in {self.origin} was refused."
        then = "Workbench reads it afresh" if self.in_file else f"Then update or unset {self.origin}"
        return f"{state} To get a new one, run `kinit` and `foxden token create read`. {then}."

    def _expiry(self) -> datetime.datetime | None:
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.value.split(".")[1] + "=="))
            return datetime.datetime.fromtimestamp(claims["exp"], datetime.UTC)
        except (IndexError, KeyError, TypeError, ValueError, OverflowError, OSError):
            return None


def token() -> Token:
    """The read token as it is now, since one lasts only an hour or two. A setting holds a token or a file's name."""
    for name in ("FOXDEN_TOKEN", "FOXDEN_READ_TOKEN"):
        if given := settings.setting(name):
            is_path = given.startswith(("/", "~", ".")) or os.path.isfile(given)
            return _read(given) if is_path else Token(given, name, False)
    return _read(TOKEN_FILE)


def _read(name: str) -> Token:
    try:
        with open(os.path.expanduser(name), "rb") as file:
            content = file.read(_LARGEST_TOKEN)
    except FileNotFoundError:
        content = b""
    except OSError as error:
        raise ConfigurationError(
            f"Cannot read the token in {name}: {error.strerror}. Correct that."
        ) from None
    return Token(decoded(content).strip(), name, True)
