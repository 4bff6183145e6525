"""What each of the report's plots shows."""

from collections.abc import Mapping, Sequence
from math import isnan

import numpy as np

from genremilter.model.decision import Policy
from genremilter.model.router import GENRES
from genremilter.replay.calibration import calibration_bins
from genremilter.replay.estimates import Estimate
from genremilter.replay.measures import Measured, cost_per_1000
from genremilter.replay.report.plots import (
    Plot,
    Point,
    Series,
    category_axis,
    count_axis,
    linear_axis,
    log_axis,
    logit_axis,
    spans,
)
from genremilter.replay.results import Results
from genremilter.replay.roc import Curve, Ranking

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, PINK, ORANGE, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
GREY = "#7b8794"

_MOST_LOST = 50  # Percent.
_STRETCHES = 25
_FEWEST_IN_STRETCH = 10

Cells = Mapping[tuple[str, str], Estimate]
"""By genre and class."""


def roc(runs: Mapping[str, Results]) -> Plot:
    series = []
    colours = (BLUE, RED, GREEN, PINK, ORANGE, SKY)
    for (name, run), colour in zip(runs.items(), colours, strict=False):
        curve = Ranking(run.gold, run.scores).curve()
        if curve.ham and curve.spam:
            errors = Measured(run, 1).measures()
            actual = 100 * errors.ham_lost / curve.ham, 100 * errors.spam_missed / curve.spam
            series += [
                Series(name, colour, "line", _roc_points(curve)),
                Series("", colour, "dots", [actual]),
            ]
    return Plot(
        "roc",
        "ROC curve",
        "Both errors at every threshold, on logit axes. Lower left is better. The dot marks the "
        "verdicts that were given, which the safe start can put above the curve. What lies "
        "beyond an axis is drawn at its edge.",
        logit_axis("Ham lost, %", (0.01, 0.1, 1, 10, _MOST_LOST)),
        logit_axis("Spam missed, %", (0.01, 0.1, 1, 10, 50, 90, 99)),
        series,
    )


def _roc_points(curve: Curve) -> list[Point]:
    """A point for each message, because the straight line through a tie bends on logit axes."""
    flagged, counts = curve.lost + curve.spam - curve.missed, range(curve.ham + curve.spam + 1)
    lost = np.interp(counts, flagged, 100 * curve.lost / curve.ham)
    missed = np.interp(counts, flagged, 100 * curve.missed / curve.spam)
    return [(x, y) for x, y in zip(lost.tolist(), missed.tolist(), strict=True) if x <= _MOST_LOST]


def learning(run: Results) -> Plot:
    ranking = Ranking(run.gold, run.scores)
    ends = [span.stop for span in spans(len(run), 4 * _STRETCHES)]
    losses = [(end, ranking.curve(slice(end)).one_minus_auc_percent()) for end in ends]
    points = [(end, loss) for end, loss in losses if not isnan(loss)]
    positive = [loss for _, loss in points if loss] or [1]
    return Plot(
        "learning",
        "Learning curve",
        "(1-AUC)% of all the messages so far. Each was scored before it was learned.",
        count_axis("Messages", len(run)),
        log_axis("(1-AUC)%", min(positive), max(positive)),
        [Series("", BLUE, "line", points)],
    )


def errors_over_time(run: Results) -> Plot:
    series = []
    for name, colour, spam in (("Spam missed", RED, True), ("Ham lost", BLUE, False)):
        points = []
        for span in spans(len(run), _STRETCHES):
            wrong = (run.flagged[span] != spam)[run.gold[span] == spam]
            if len(wrong) >= _FEWEST_IN_STRETCH:
                points.append(((span.start + span.stop) / 2, 100 * float(wrong.mean())))
        series += [Series(name, colour, "line", points), Series("", colour, "dots", points)]
    return Plot(
        "errors",
        "Errors over time",
        f"The verdicts in each of {_STRETCHES} stretches that holds {_FEWEST_IN_STRETCH} messages "
        "of the class. The right end shows the trained filter.",
        count_axis("Messages", len(run)),
        linear_axis("Share of the class, %", 0, 100),
        series,
    )


def cost(run: Results, policy: Policy) -> Plot:
    ranking = Ranking(run.gold, run.scores)
    curve, reach = ranking.curve(), max(10.0, 2 * abs(policy.threshold))
    across = linear_axis("Threshold, in log-odds of spam", -reach / 2, reach * 1.5)
    thresholds = np.linspace(across.ticks[0][0], across.ticks[-1][0], 401)
    places = np.searchsorted(-ranking.scores, -thresholds)
    costs = cost_per_1000(curve.lost[places], curve.missed[places], len(run), policy.cost_ratio)
    unfiltered, best = 1000 * curve.spam / len(run), int(costs.argmin())
    least, most = sorted((float(costs[best]), unfiltered))
    up = log_axis("Cost per 1,000 messages", max(1, least), max(10, 5 * most))
    return Plot(
        "cost",
        "Cost against threshold",
        f"A lost ham costs {policy.cost_ratio:g} and a missed spam 1. This goes by scores alone, "
        "so it leaves out the safe start. The best threshold is known only in hindsight.",
        across,
        up,
        [
            Series("Cost", BLUE, "line", list(zip(thresholds, costs, strict=True))),
            Series("No filter", GREY, "dashes", [(x, unfiltered) for x in thresholds[[0, -1]]]),
            Series("Threshold in use", RED, "dashes", [(policy.threshold, y) for y, _ in up.ticks]),
            Series(
                f"Best, at {thresholds[best]:.1f}", BLUE, "dots", [(thresholds[best], costs[best])]
            ),
        ],
    )


def calibration(run: Results) -> Plot:
    percents = (0.01, 0.1, 1, 10, 50, 90, 99, 99.9, 99.99)
    found = [(each.predicted_percent, each.spam_percent) for each in calibration_bins(run)]
    return Plot(
        "calibration",
        "Calibration",
        "Messages grouped by score, with 95% intervals. Above the diagonal, more of them were spam "
        "than the filter said.",
        logit_axis("Probability given, %", percents),
        logit_axis("Share that is spam, %", percents),
        [
            Series("Perfect", GREY, "dashes", [(percent, percent) for percent in percents]),
            _with_intervals("Found", BLUE, "dots", found),
        ],
    )


def noise(estimated: Cells, flipped: Cells) -> Plot:
    series = []
    for source, style, cells, shift in (
        ("estimated", "dots", estimated, -0.07),
        ("unlike the index", "rings", flipped, 0.07),
    ):
        for label, colour, side in (("ham", BLUE, -0.18), ("spam", RED, 0.18)):
            own = [(GENRES.index(g) + side + shift, cells[g, c]) for g, c in cells if c == label]
            if own:
                series.append(_with_intervals(f"{label.title()}, {source}", colour, style, own))
    highest = max((cell.high for cell in (*estimated.values(), *flipped.values())), default=0)
    return Plot(
        "noise",
        "Noise by genre",
        "The share of wrong training labels, with 95% intervals: as the default method estimates "
        "it, and as counted if the labels are not the index's. A cell needs 100 observations.",
        category_axis(GENRES),
        linear_axis("Wrong labels, %", 0, max(highest, 5)),
        series,
    )


def _with_intervals(
    name: str, colour: str, style: str, found: Sequence[tuple[float, Estimate]]
) -> Series:
    points = [(x, each.value) for x, each in found]
    return Series(name, colour, style, points, [(x, each.low, each.high) for x, each in found])
