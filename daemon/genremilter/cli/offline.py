"""What the commands that evaluate offline share: their input, and their care with output files."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from genremilter.cli.batches import map_in_order
from genremilter.cli.inputs import INDEX_HELP
from genremilter.cli.terminal import at_least, progress
from genremilter.errors import Problem
from genremilter.features.regions import FEATURE_VERSION
from genremilter.model.router import Router
from genremilter.replay.assessors import Noise, Panel, Votes, read_assessors
from genremilter.replay.corpus import Corpus
from genremilter.replay.index import Entry, read_index_lines, read_labels
from genremilter.replay.lines import label_word
from genremilter.scoring import CurrentModel, shipped_router
from genremilter.settings import Settings
from genremilter.store.snapshots import MODEL_FILE

ROUTER_HELP = "a router file, a site's state folder, or the word shipped"

_UNIFORM_RATE = 0.05


def add_corpus_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("index", type=Path, metavar="INDEX", help=INDEX_HELP)
    add("--json", action="store_true", help="print the findings as JSON")
    add("--router", type=Path, metavar="ROUTER", help=f"{ROUTER_HELP} (the site's own)")
    add("--seed", type=int, default=1, metavar="N", help="for all that is drawn at random (1)")
    labels = parser.add_argument_group("labels to learn from, if not the index's")
    source = labels.add_mutually_exclusive_group().add_argument
    source("--train-labels", type=Path, metavar="FILE", help="spam, ham or none per index line")
    source("--assessors", type=Path, metavar="FILE", help="several labels per message")
    source("--noise", choices=["uniform", "genre"], help="flip labels; genre: at the paper's rates")
    add = labels.add_argument
    add("--noise-rate", type=at_least(0.0), metavar="SHARE", help=f"uniform ({_UNIFORM_RATE})")
    add("--write-labels", type=Path, metavar="FILE", help="save them, as --train-labels reads them")


def read_schedule(index: Path) -> list[Entry]:
    """The lines of an index, of which some must be scored and some trained."""
    entries = read_index_lines(index)
    remedy = "write spam and ham in lower case to score and then train"
    if not any(entry.trained for entry in entries):
        raise Problem(f"{index}: gives no feedback, since Spam and Ham are scored only; {remedy}")
    if not any(entry.scored for entry in entries):
        raise Problem(f"{index}: scores nothing, since SPAM and HAM are trained only; {remedy}")
    return entries


def open_corpus(entries: Sequence[Entry], settings: Settings) -> Corpus:
    def mapper(doing: str, work: Callable[[Entry], Any], some: Sequence[Entry]) -> Iterable[Any]:
        return progress(doing, map_in_order(work, some), len(some))

    return Corpus(entries, mapper, settings.authserv_ids)


def read_panel(arguments: Namespace, entries: Sequence[Entry]) -> Panel:
    panel, rate = Panel(entries, arguments.seed), arguments.noise_rate
    if rate is not None and (arguments.noise != "uniform" or rate > 1):
        raise Problem("--noise-rate goes with --noise uniform, and is a share: 0.05 flips 5%")
    if arguments.train_labels:
        labels = read_labels(arguments.train_labels, len(entries))
        panel.given = [Votes.of([label]) for label in labels]
    elif arguments.assessors:
        panel.given = read_assessors(arguments.assessors, entries)
    elif arguments.noise == "uniform":
        panel.noise = Noise(_UNIFORM_RATE if rate is None else rate)
    elif arguments.noise == "genre":
        panel.noise = Noise(None)
    return panel


def read_router(source: Path | None, settings: Settings) -> bytes:
    if source == Path("shipped"):
        return shipped_router()
    if source and source.is_dir() and not (source / MODEL_FILE).exists():
        raise Problem(f"{source}: holds no model; expected {ROUTER_HELP}")
    if not source or source.is_dir():
        return CurrentModel(source or settings.state_dir).get().router
    router = source.read_bytes()
    try:
        Router.from_bytes(router, FEATURE_VERSION)
    except ValueError as error:
        raise Problem(f"{source}: {error}") from error
    return router


def check_outputs(
    arguments: Namespace, options: Sequence[str], entries: Sequence[Entry], settings: Settings
) -> None:
    """Find out before a long run that these options' files can be written, and replace no input."""
    given = {name: value for name, value in vars(arguments).items() if name not in options}
    values = [
        one for value in given.values() for one in (value if type(value) is list else [value])
    ]
    inputs: list[str | Path] = [value for value in values if isinstance(value, Path)]
    inputs += [settings.state_dir / MODEL_FILE, settings.store_url.removeprefix("sqlite:///")]
    inputs += [entry.path for entry in entries]
    outputs: list[Path] = [file for name in options if (file := getattr(arguments, name))]
    for file in outputs:
        if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
            raise Problem(f"{file}: cannot be written")
        if file.is_file() and any(os.path.exists(one) and file.samefile(one) for one in inputs):
            raise Problem(f"{file}: is an input or part of the state, and would be overwritten")
        if [other.resolve() for other in outputs].count(file.resolve()) > 1:
            raise Problem(f"{file}: is named for two outputs")


def write_lines(file: Path | None, lines: Iterable[str]) -> None:
    if file:
        file.write_text("".join(lines), "utf-8", "surrogateescape")


def write_labels(file: Path | None, panel: Panel) -> None:
    write_lines(file, (f"{label_word(label)}\n" for label in panel.labels))
