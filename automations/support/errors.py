"""The product's errors. Each message is written for a person and says what they can do next."""


class DaybookError(Exception):
    """Anything that a door may show as it is, with no traceback."""


class Invalid(DaybookError):
    """Input that cannot be accepted. `field` is the dotted path of the part at fault, when there is one."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(DaybookError):
    """It does not exist, or the person may not know that it does: the two read the same."""


class Forbidden(DaybookError):
    """The person's role or access does not allow it."""


class Stale(DaybookError):
    """The person acted on something that has since changed."""


class NewerData(DaybookError):
    """A later release has written to this Redis. The process has to stop, since it could only do harm."""

    def __init__(self, found: int, known: int) -> None:
        super().__init__(
            f"This Redis holds data in format {found}, and this Daybook reads up to format {known}. "
            "Upgrade Daybook."
        )


class Failure(DaybookError):
    """Work that could not be done, with what the engine needs in order to decide what happens next.

    A `permanent` failure is not retried. An `own` one belongs to the automation (a deleted channel) rather
    than to the workspace (an outage, a bad key), and only those can pause it.
    """

    def __init__(
        self, message: str, *, permanent: bool = False, own: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.own = own
        self.retry_after = retry_after


class Unavailable(Failure):
    """An outside service is down or at its limit. A run that nobody is waiting for waits, and uses no retry."""


class OutcomeUnknown(Failure):
    """A request left this process and may or may not have taken effect."""


class TokenRefused(Failure):
    """An MCP server no longer accepts the token that it was given."""


class ProviderFailure(Failure):
    """A model's provider is down, or refuses the workspace's key. It is the Owners' problem."""
