"""`genremilter experiment`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from genremilter.cli import offline
from genremilter.cli.findings import print_json, print_paragraph, print_tables
from genremilter.cli.terminal import at_least
from genremilter.errors import Problem
from genremilter.model.tribunal import TRIBUNAL
from genremilter.replay.assessors import Noise, Panel
from genremilter.replay.experiments import experts, noise, predicting
from genremilter.replay.experiments.setup import Setup
from genremilter.replay.results import read_results
from genremilter.settings import Settings

_EXPERIMENTS = {
    "E1": predicting.tribunal,
    "E2": predicting.confidence,
    "E3": noise.noise_by_genre,
    "E4": experts.experts,
    "E5": experts.transfer,
}
_OF_CLASSIFIERS, _OF_ASSESSORS = ("E1", "E2"), ("E1", "E2", "E3")
_LEARNING_CURVE = 1200  # The results that the paper discards.
_ASSESSORS = 4  # The paper's median.


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "name",
        type=str.upper,
        choices=_EXPERIMENTS,
        help="E1: classifiers' agreement, E2: their confidence, E3: noise by genre, "
        "E4: experts by genre, E5: a router from another population",
    )
    offline.add_corpus_arguments(parser)
    add(
        "--skip", type=at_least(0), metavar="N", help=f"results ignored (E1, E2: {_LEARNING_CURVE})"
    )
    add(
        "--results", type=Path, nargs="+", default=[], metavar="FILE", help="E1, E2: other filters'"
    )
    add(
        "--foreign-router", type=Path, metavar="ROUTER", help=f"E5: {offline.ROUTER_HELP} (shipped)"
    )


def run(arguments: Namespace, settings: Settings) -> None:
    setup = _setup(arguments, settings)
    finding = _EXPERIMENTS[arguments.name](setup)
    offline.write_labels(arguments.write_labels, setup.panel)
    notes = [_origin_of_labels(arguments, setup.panel), *finding.notes]
    if arguments.json:
        found = finding._asdict() | {"notes": notes, "simulated": setup.panel.noise is not None}
        print_json({"experiment": arguments.name, **found})
        return
    print(f"{arguments.name}. {finding.question}")
    for note in notes:
        print_paragraph(note)
    print_tables(*finding.tables)
    verdict = "Yes" if finding.supported else "Not shown"
    print_paragraph(
        f"{verdict}{', in this simulation' if setup.panel.noise else ''}. {finding.answer}"
    )


def _setup(arguments: Namespace, settings: Settings) -> Setup:
    name = arguments.name
    if arguments.results and name not in _OF_CLASSIFIERS:
        raise Problem("--results goes with E1 and E2")
    if arguments.foreign_router and name != "E5":
        raise Problem("--foreign-router goes with E5")
    entries = offline.read_schedule(arguments.index)
    panel = offline.read_panel(arguments, entries)
    panel.size = _ASSESSORS
    if name in _OF_ASSESSORS and not panel.given:
        panel.noise = panel.noise or Noise(None)
    elif name in _OF_ASSESSORS and max(map(sum, panel.given or ())) < TRIBUNAL:
        file = arguments.assessors or arguments.train_labels
        raise Problem(f"{file}: no message has the {TRIBUNAL} labels that {name} needs")
    offline.check_outputs(arguments, ("write_labels",), entries, settings)
    usual_skip = _LEARNING_CURVE if name in _OF_CLASSIFIERS else 0
    setup = Setup(
        offline.open_corpus(entries, settings),
        panel,
        offline.read_router(arguments.router, settings),
        offline.read_router(arguments.foreign_router or Path("shipped"), settings),
        usual_skip if arguments.skip is None else arguments.skip,
        {str(file): read_results(file) for file in arguments.results},
    )
    if not setup.judged():
        raise Problem(f"skipping {setup.skip} results leaves none; lower --skip")
    return setup


def _origin_of_labels(arguments: Namespace, panel: Panel) -> str:
    if not panel.noise:
        return (
            f"The labels are from {arguments.assessors or arguments.train_labels or 'the index'}."
        )
    if panel.noise.uniform_rate is not None:
        limit = "Their errors have nothing to do with the mail, so this is a control."
    elif arguments.name == "E3":
        limit = "This is circular: it checks that the formula finds the rates that were put in."
    else:
        limit = "This is circular in part: the result follows from the rates that were put in."
    return (
        f"The assessors are simulated: each of {panel.size} flips the index's label {panel.noise}. "
        f"{limit} It shows nothing about real people; for that, give their labels with --assessors."
    )
