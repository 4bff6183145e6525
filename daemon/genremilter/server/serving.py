"""What the daemon asks of its settings, at the start and at a reload. Both raise a Problem."""

import logging
from dataclasses import replace

from genremilter.errors import Problem
from genremilter.server.counters import MOST_WORKERS
from genremilter.server.native import NativeEngine
from genremilter.server.worker import EngineFactory
from genremilter.settings import Settings

logger = logging.getLogger(__name__)

NEED_A_RESTART = ("state_dir", "store", "milter", "http", "engine", "proxy")


def check_settings(settings: Settings) -> None:
    if settings.workers > MOST_WORKERS:
        raise Problem(f"workers: at most {MOST_WORKERS} (got {settings.workers})")
    if settings.proxy and not settings.next_hop:
        raise Problem("proxy: also set next_hop, where it hands mail on")
    if settings.proxy and settings.next_hop and settings.proxy.address == settings.next_hop.address:
        raise Problem("next_hop: it is the proxy itself, so mail would loop")
    milter_engine(settings)


def reloaded(running: Settings, read: Settings) -> Settings:
    """The settings that were read, but for those that need a restart."""
    check_settings(read)
    kept = {name: getattr(running, name) for name in NEED_A_RESTART}
    settings = replace(read, **kept)
    check_settings(settings)
    for name, value in kept.items():
        if getattr(read, name) != value:
            logger.warning("%s has changed, which needs a restart", name)
    return settings


def milter_engine(settings: Settings) -> EngineFactory:
    if settings.engine == "native":
        return NativeEngine
    try:
        from genremilter.server.libmilter import LibmilterEngine
    except ImportError as error:
        raise Problem(
            f"engine: libmilter needs pymilter ({error}); in the source folder, run "
            "`make install EXTRAS=libmilter` or `pip install '.[libmilter]'`"
        ) from error
    return LibmilterEngine
