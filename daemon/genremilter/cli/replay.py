"""`genremilter replay`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from genremilter.cli import offline
from genremilter.cli.findings import print_json, print_tables
from genremilter.cli.terminal import at_least, printable
from genremilter.errors import Problem
from genremilter.replay.index import Entry
from genremilter.replay.methods import METHODS
from genremilter.replay.runs import Contender, run_through
from genremilter.replay.summary import genre_table, headlines, noise_tables, summarise
from genremilter.replay.users import Labeller, Mover, User
from genremilter.settings import Settings

_WARM_START = 1000


def add_arguments(parser: ArgumentParser) -> None:
    offline.add_corpus_arguments(parser)
    add = parser.add_argument
    add("--results", type=Path, metavar="FILE", help="write a line per message")
    add("--report", type=Path, metavar="FILE", help="write a page of plots and errors, in HTML")
    add("--method", choices=METHODS, default="default")
    add("--feedback", choices=["full", "moves"], default="full", help="labels, or folder moves")
    add("--warm-start", type=at_least(0), metavar="N", help=f"moves: labels first ({_WARM_START})")
    add("--attention", type=at_least(0.0), metavar="FACTOR", help="moves: how often users look (1)")


def run(arguments: Namespace, settings: Settings) -> None:
    entries = offline.read_schedule(arguments.index)
    panel = offline.read_panel(arguments, entries)
    new_user = _user(arguments, entries)
    offline.check_outputs(arguments, ("results", "report", "write_labels"), entries, settings)
    router = offline.read_router(arguments.router, settings)
    corpus = offline.open_corpus(entries, settings)
    # Only the default method reads whole words, so it runs alongside for the report to name them.
    methods = dict.fromkeys([arguments.method, *(["default"] if arguments.report else [])])
    contenders = [Contender(method, router) for method in methods]
    runs = run_through(corpus, contenders, panel, settings.policy, new_user)
    offline.write_lines(arguments.results, runs[0].results().lines())
    offline.write_labels(arguments.write_labels, panel)
    summary = summarise(entries, panel, runs[0])
    if arguments.report:
        from genremilter.replay.report.page import Subject, render_page  # Slow to import.

        feedback = "simulated moves" if arguments.feedback == "moves" else "labels"
        subject = Subject(str(arguments.index), arguments.method, feedback, arguments.seed)
        page = render_page(subject, corpus, panel, runs, summary, printable)
        arguments.report.touch(0o600)  # It quotes mail.
        offline.write_lines(arguments.report, [page])
    if arguments.json:
        print_json(summary)
        return
    for name, words in headlines(summary).items():
        print(f"{name:15} {words}")
    print_tables(genre_table(summary), *noise_tables(summary))
    print("\nIn brackets: 95% intervals.")


def _user(arguments: Namespace, entries: Sequence[Entry]) -> Callable[[], User]:
    warm_start, attention = arguments.warm_start, arguments.attention
    if arguments.feedback != "moves":
        if warm_start is not None or attention is not None:
            raise Problem("--warm-start and --attention go with --feedback moves")
        return Labeller
    if not all(entry.scored for entry in entries):
        raise Problem(f"{arguments.index}: has SPAM or HAM lines, but moves bring their own delay")
    warm_start = _WARM_START if warm_start is None else warm_start
    if warm_start >= len(entries):
        raise Problem(f"the warm start takes all {len(entries)} messages; lower --warm-start")
    return partial(Mover, warm_start, 1.0 if attention is None else attention, arguments.seed)
