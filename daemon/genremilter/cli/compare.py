"""`genremilter compare`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from genremilter.cli.findings import print_json, print_paragraph, print_tables
from genremilter.replay.comparison import compare
from genremilter.replay.measures import AUC, COST, LAM, RESAMPLED, STRICT_MISSES
from genremilter.replay.results import read_results
from genremilter.replay.tables import Table, pick
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="RESULTS", help="each is tested against the first")
    add("--json", action="store_true", help="print the findings as JSON")
    add("--by-genre", action="store_true", help="also by the genres that one of the files gives")


def run(arguments: Namespace, settings: Settings) -> None:
    titles = [str(file) for file in arguments.files]
    runs = [read_results(file) for file in arguments.files]
    found = compare(runs, titles, settings.policy.cost_ratio, arguments.by_genre)
    if arguments.json:
        print_json(found)
        return
    filters = found["filters"]
    print("{messages:,} messages: {ham:,} ham and {spam:,} spam".format(**filters[0]))
    for each in filters:
        if each["left_out"]:
            print_paragraph("{file}: left out {left_out:,} that another file lacks".format(**each))
    ranking = [pick(each, "file", AUC, LAM, STRICT_MISSES, intervals=RESAMPLED) for each in filters]
    rates = ("ham_lost_percent", "spam_missed_percent", COST)
    errors = [
        pick(each, "file", "ham_lost", "spam_missed", *rates, intervals=rates) for each in filters
    ]
    by_genre = [
        pick(row, "genre", "file", "ham_lost", "spam_missed", *RESAMPLED, intervals=(AUC, LAM))
        for row in found["genres"]
    ]
    print_tables(
        Table("Measures, with 95% intervals", ranking),
        Table("Errors", errors),
        Table(
            f"Each less {titles[0]}, by paired bootstrap; below 0 is better", found["differences"]
        ),
        Table(f"Each against {titles[0]}, by sign test", found["sign_tests"]),
        Table("By genre", by_genre),
    )
