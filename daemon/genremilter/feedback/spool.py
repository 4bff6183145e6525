from collections.abc import Callable

from genremilter.feedback.intake import Intake
from genremilter.settings import Settings


def follow_spool(settings: Settings, intake: Intake, count: Callable[[str, float], None]) -> None:
    raise NotImplementedError
