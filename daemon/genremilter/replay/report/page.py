"""Fill the report's template. Jinja escapes every value, so text from mail stays text."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from genremilter.features.routing import ROUTED_REGIONS
from genremilter.model.noise_estimates import FEWEST_OBSERVATIONS
from genremilter.replay.assessors import Panel
from genremilter.replay.corpus import Corpus, sender_and_subject
from genremilter.replay.estimates import percent_estimate
from genremilter.replay.lines import label_word
from genremilter.replay.measures import AUC, COST, LAM
from genremilter.replay.report import charts, plots
from genremilter.replay.report.words import strongest_words
from genremilter.replay.runs import Run
from genremilter.replay.summary import genre_table, headlines, noise_percent, noise_tables
from genremilter.replay.tables import Row, Table, heading, text

_WORST = 15
_WORDS = 20
_CARDS = (AUC, LAM, "ham_lost_percent", "spam_missed_percent", COST)


class Subject(NamedTuple):
    """What was replayed."""

    corpus: str
    method: str
    feedback: str
    seed: int


def _templates(printable: Callable[[str], str] = str) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {"frame": plots, "heading": heading, "text": text}
    return environment


def render_plot(plot: plots.Plot) -> str:
    return _templates().get_template("plot.svg").render(plot=plot)


def render_page(
    subject: Subject,
    corpus: Corpus,
    panel: Panel,
    runs: Sequence[Run],
    summary: Row,
    printable: Callable[[str], str],
) -> str:
    """The first run is the one reported, and the last is of the default method.

    `printable` spells out the characters with which mail could reorder or hide text.
    """
    run = runs[0]
    results = run.results()
    estimated = {(cell["genre"], cell["class"]): noise_percent(cell) for cell in summary["noise"]}
    template = _templates(printable).get_template("page.html")
    return template.render(
        subject=subject,
        cards={name: summary[name] for name in _CARDS},
        headlines=headlines(summary),
        plots=[
            charts.roc({subject.method: results}),
            charts.cost(results, run.policy),
            charts.learning(results),
            charts.errors_over_time(results),
            charts.calibration(results),
            charts.noise(
                estimated, _flipped(run, panel) if summary["training_labels_flipped"] else {}
            ),
        ],
        by_genre=[genre_table(summary), *noise_tables(summary)],
        errors=[_worst(corpus, run, spam) for spam in (False, True)],
        words=_word_tables(strongest_words(corpus, runs[-1].arrays)),
    )


def _flipped(run: Run, panel: Panel) -> charts.Cells:
    given, flipped = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for number, genre in zip(run.judged, run.results().genres, strict=True):
        spam, label = panel.entries[number].spam, panel.labels[number]
        given[genre, label_word(spam)] += label is not None
        flipped[genre, label_word(spam)] += label == (not spam)
    return {
        cell: share
        for cell, count in given.items()
        if count >= FEWEST_OBSERVATIONS and (share := percent_estimate(flipped[cell], count))
    }


def _worst(corpus: Corpus, run: Run, spam: bool) -> Table:
    results = run.results()
    order = np.argsort(results.scores if spam else -results.scores, kind="stable")
    rows = []
    for place in order[results.gold[order] == spam][:_WORST]:
        entry = corpus.entries[run.judged[place]]
        scored = {
            "score": float(results.scores[place]),
            "verdict": label_word(results.flagged[place]),
        }
        where = {"number": int(place) + 1, "genre": results.genres[place]}
        rows.append(scored | where | sender_and_subject(entry) | {"path": entry.name})
    return Table("Spam with the lowest scores" if spam else "Ham with the highest scores", rows)


def _word_tables(words: Sequence[Row]) -> list[Table]:
    return [
        Table(
            f"Signs of {label_word(spam)} {place}",
            [
                row
                for row in words
                if (row["weight"] > 0) == spam and (row["region"] in ROUTED_REGIONS) == content
            ][:_WORDS],
        )
        for content, place in ((True, "in the subject and text"), (False, "elsewhere"))
        for spam in (True, False)
    ]
