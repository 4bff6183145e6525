"""`genremilter audit`"""

from argparse import ArgumentParser, Namespace

from genremilter.cli import offline
from genremilter.cli.findings import print_json, print_paragraph, print_tables
from genremilter.cli.terminal import at_least
from genremilter.errors import Problem
from genremilter.replay.audit import audit
from genremilter.replay.index import Kind, read_index
from genremilter.replay.tables import Table, pick, text
from genremilter.settings import Settings

_TOP = 200
_FEWEST_OF_EACH = 20


def add_arguments(parser: ArgumentParser) -> None:
    offline.add_corpus_arguments(parser)
    parser.add_argument(
        "--top", type=at_least(1), default=_TOP, metavar="N", help=f"how many to list ({_TOP})"
    )


def run(arguments: Namespace, settings: Settings) -> None:
    # An audit has no order of events, so letter case means nothing to it.
    entries = [each._replace(kind=Kind.SCORED_AND_TRAINED) for each in read_index(arguments.index)]
    panel = offline.read_panel(arguments, entries)
    offline.check_outputs(arguments, ("write_labels",), entries, settings)
    router = offline.read_router(arguments.router, settings)
    found = audit(offline.open_corpus(entries, settings), panel, router)
    ham, spam = panel.labels.count(False), panel.labels.count(True)
    if min(ham, spam) < _FEWEST_OF_EACH:
        raise Problem(f"an audit needs {_FEWEST_OF_EACH} of each label, not {ham} ham, {spam} spam")
    offline.write_labels(arguments.write_labels, panel)
    *genres, whole = found.noise_rows()
    suspects = list(found.suspects(arguments.top))
    flipped = {
        "flipped": sum(bool(a != b.spam) for a, b in zip(found.labels, found.entries, strict=True)),
        "suspects_flipped": sum(each["label"] != each["index_label"] for each in suspects),
        "simulated_noise": str(panel.noise) if panel.noise else None,
    }
    if arguments.json:
        del whole["genre"]
        print_json(whole | flipped | {"genres": genres, "suspects": suspects})
        return
    print(f"labels  {whole['messages']:,}\nnoise%  {text(whole['noise_percent'])}")
    if panel.noise:
        print_paragraph(f"Noise was simulated {panel.noise}.")
    if flipped["flipped"]:
        print_paragraph(
            f"{flipped['flipped']:,} labels differ from the index's, "
            f"and so do {flipped['suspects_flipped']:,} of the {len(suspects):,} below."
        )
    columns = ("label", "score", "wrong_percent", "genre", "path", "subject")
    print_tables(
        Table("Noise by genre, with 95% intervals", [*genres, whole]),
        Table("Most likely mislabelled", [pick(each, *columns) for each in suspects]),
    )
