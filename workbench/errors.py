"""Errors, sorted by who can mend them. Every message names the cause and the remedy."""


class WorkbenchError(Exception):
    """An expected failure, whose message is written for the user."""


class UsageError(WorkbenchError, ValueError):
    """The caller passed something that cannot be used. The command line exits with 2."""


class ConfigurationError(UsageError):
    """A setting is missing or wrong."""


class NoModelConfigured(ConfigurationError):
    """A model is needed, none was named, and no provider has a key."""


class FormatError(WorkbenchError):
    """Something stored is damaged, or was written by a later release."""


class RunBusy(WorkbenchError):
    """Another process, or another call in this one, is working on the run."""


class BudgetExceeded(WorkbenchError):
    """The tokens or money allowed are used up."""


class Stopped(KeyboardInterrupt):
    """The person asked for the work to stop. `except Exception` does not swallow it."""


class ReplayError(WorkbenchError):
    """A replayed cell asked for something that the run folder cannot give."""


class ServiceError(WorkbenchError):
    """An outside service gave no usable answer."""


class NotFound(ServiceError):
    """The service works, and does not know what was asked for."""


class AccessDenied(ServiceError):
    """The service wants a login or refused the token."""


class Throttled(ServiceError):
    """The service asked for a longer wait than the deadline allows."""


class Unavailable(ServiceError):
    """The service could not be reached, timed out or failed."""


class ModelError(WorkbenchError):
    """A model gave no usable answer."""


class BadKey(ModelError):
    """The provider refused the key, or the account has no credit. No later call will do better."""


class UnknownModel(ModelError):
    """The provider does not offer this model."""


class Truncated(ModelError):
    """The reply was cut off at the output limit, even when given more room."""


class Refused(ModelError):
    """The model or its provider declined to answer."""


class RejectedParameter(ModelError):
    """The model does not accept a parameter that the caller set."""


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context window."""


class ModelUnavailable(ModelError):
    """The provider stayed unreachable, overloaded or throttled until the deadline."""


class MaxRetriesExceeded(ModelError):
    """The model kept answering in a form that could not be read."""


def later_release(what: object, otherwise: str = "") -> str:
    """The message for something stored that is too new to read. `otherwise` is a remedy besides upgrading."""
    remedy = f", or {otherwise}" if otherwise else " to open it"
    return f"{what} was written by a later release. Upgrade Workbench{remedy}."


def check_version(what: object, found: object, known: int, otherwise: str = "") -> None:
    """Refuse something stored whose format's version is above the one that this release knows."""
    if not isinstance(found, int):
        raise FormatError(f"{what} is damaged: its version is {found!r}. Restore it from a copy.")
    if found > known:
        raise FormatError(later_release(what, otherwise))
