from collections.abc import Callable

from genremilter.feedback.intake import Intake
from genremilter.settings import Settings


def watch_accounts(settings: Settings, intake: Intake, count: Callable[[str], None]) -> None:
    raise NotImplementedError
