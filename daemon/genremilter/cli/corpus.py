"""`genremilter corpus`"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from genremilter.cli.findings import print_json, print_paragraph
from genremilter.cli.inputs import PATH_HELP, messages_in
from genremilter.cli.terminal import printable, progress
from genremilter.errors import Problem
from genremilter.replay.collecting import (
    CONFLICT,
    DUPLICATE,
    INDEX_FILE,
    ORIGINS_FILE,
    Found,
    collect,
)
from genremilter.replay.lines import label_word
from genremilter.settings import Settings

_MOST_NAMED = 5
_LEAST_OVERLAP = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for flag in ("--spam", "--ham"):
        add(flag, nargs="+", action="extend", default=[], metavar="PATH", help=PATH_HELP)
    add("--out", type=Path, required=True, metavar="FOLDER", help="new, for the index and the mail")
    add("--keep-duplicates", action="store_true", help="list every copy of a message")
    add("--json", action="store_true", help="print the summary as JSON")


def run(arguments: Namespace, settings: Settings) -> None:
    paths, folder = [*arguments.ham, *arguments.spam], arguments.out
    if not paths:
        raise Problem("corpus needs --spam or --ham")
    if paths.count("-") > 1:
        raise Problem("standard input can be read only once")
    for path in paths:
        if folder.resolve().is_relative_to(Path(path).resolve()):
            raise Problem(f"{folder}: lies inside {path}; name a folder apart from the mail")
    messages = chain(
        ((False, message) for message in messages_in(arguments.ham)),
        ((True, message) for message in messages_in(arguments.spam)),
    )
    found, skipped = collect(progress("copying", messages), folder, arguments.keep_duplicates)
    ham, spam = ([one for one in found if one.name and one.spam == is_] for is_ in (False, True))
    duplicates, conflicts = (
        [{"path": one.origin, "same_as": one.same_as} for one in found if one.status == status]
        for status in (DUPLICATE, CONFLICT)
    )
    dated_by = dict(Counter(one.dated_by for one in chain(ham, spam)).most_common())
    if arguments.json:
        counts = {"index": str(folder / INDEX_FILE), "ham": len(ham), "spam": len(spam)}
        copies = {"duplicates": duplicates, "conflicts": conflicts}
        print_json(counts | copies | {"dated_by": dated_by, "not_mail": skipped})
        return
    print(f"index: {folder / INDEX_FILE}")
    for is_spam, own in ((False, ham), (True, spam)):
        span = f", from {own[0].arrived:%F} to {own[-1].arrived:%F}" if own else ""
        print(f"{label_word(is_spam)}: {len(own)}{span}")
    print("dated by:", ", ".join(f"{source} {count}" for source, count in dated_by.items()))
    fate, same = (
        "kept" if arguments.keep_duplicates else "left out",
        "{path} = {same_as}".format_map,
    )
    _print_some(f"duplicates, {fate}", [*map(same, duplicates)])
    _print_some(f"both ham and spam, {fate}", [*map(same, conflicts)])
    _print_some("not mail, left out", skipped)
    print(f"where each came from: {folder / ORIGINS_FILE}")
    if ham and spam and min(_overlap(ham, spam), _overlap(spam, ham)) < _LEAST_OVERLAP:
        print_paragraph(
            "The ham and the spam are mostly from different periods, so a replay will mislead: "
            "a message's age gives its class away."
        )


def _overlap(some: Sequence[Found], others: Sequence[Found]) -> float:
    """The share of `some` that arrived on the days that `others` span."""
    first, last = others[0].arrived.date(), others[-1].arrived.date()
    return sum(first <= one.arrived.date() <= last for one in some) / len(some)


def _print_some(what: str, names: Sequence[str]) -> None:
    print(f"{what}: {len(names)}")
    for name in names[:_MOST_NAMED]:
        print(f"  {printable(name)}")
    if len(names) > _MOST_NAMED:
        print(f"  and {len(names) - _MOST_NAMED} more")
