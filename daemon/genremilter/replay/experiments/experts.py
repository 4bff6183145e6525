"""E4 and E5: do experts by genre improve on one classifier, and does the router's origin matter?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genremilter.replay import published
from genremilter.replay.estimates import Estimate
from genremilter.replay.experiments.setup import EVEN_COSTS, Finding, Setup
from genremilter.replay.measures import AUC, LAM, Measured
from genremilter.replay.results import Results
from genremilter.replay.runs import Contender
from genremilter.replay.tables import Table, text
from genremilter.scoring import shipped_router

_BASELINE, _COMBINED = "overall", "combined"
_FOREIGN, _OWN = "combined, foreign router", "combined, own router"
_FAMILIAR = (
    "The shipped router was trained in part on the SpamAssassin corpus, and so was any router "
    "adapted from it. On that corpus such a router flatters the experts, and is not foreign."
)


def experts(setup: Setup) -> Finding:
    methods = {_BASELINE: "overall", "experts": "experts", _COMBINED: "paper", "default": "default"}
    runs = setup.run({name: Contender(method, setup.router) for name, method in methods.items()})
    supported, answer, tables = _against_overall("Here", runs, _COMBINED)
    tables.append(_published("The paper, on trec05p-1", published.EXPERTS))
    notes = [_FAMILIAR] if setup.router == shipped_router() else []
    return Finding(
        "Does partitioning by genre improve the filter?", supported, answer, tables, notes
    )


def transfer(setup: Setup) -> Finding:
    contenders = {
        _BASELINE: Contender("overall", setup.router),
        _FOREIGN: Contender("paper", setup.foreign_router),
    }
    notes = [_FAMILIAR] if shipped_router() in (setup.router, setup.foreign_router) else []
    if setup.router == setup.foreign_router:
        notes.append("There is no row for an own router, since it is the same as the foreign one.")
    else:
        contenders[_OWN] = Contender("paper", setup.router)
    runs = setup.run(contenders)
    supported, answer, tables = _against_overall("Here", runs, _FOREIGN)
    labels = [setup.panel.labels[number] for number in setup.judged()]
    known = np.array([label is not None for label in labels])
    noisy = np.array(labels, bool)
    if (noisy != runs[_BASELINE].gold)[known].any():
        rejudged = {name: replace(run, gold=noisy).take(known) for name, run in runs.items()}
        title = "Here, judged by the noisy training labels as in the paper"
        tables += _against_overall(title, rejudged, _FOREIGN)[2]
    tables.append(_published("The paper, on CEAS 2008, judged by noisy labels", published.TRANSFER))
    question = "Does a router from another population still improve the filter?"
    return Finding(question, supported, answer, tables, notes)


def _against_overall(
    title: str, runs: Mapping[str, Results], tested: str
) -> tuple[bool, str, list[Table]]:
    measured = {name: Measured(run, EVEN_COSTS.cost_ratio) for name, run in runs.items()}
    rows = [
        {"classifier": name, AUC: each.estimate(AUC), LAM: each.estimate(LAM)}
        for name, each in measured.items()
    ]
    baseline = measured.pop(_BASELINE)
    differences = [
        {"classifier": name, **each.difference(baseline, measure)}
        for name, each in measured.items()
        for measure in (AUC, LAM)
    ]
    change = measured[tested].difference(baseline, AUC)["difference"]
    tables = [
        Table(f"{title}: {len(baseline.results):,} messages", rows),
        Table("Each less overall, by paired bootstrap; below 0 is better", differences),
    ]
    answer = f"Combining changes (1-AUC)% by {text(change)}."
    return change is not None and change.high < 0, answer, tables


def _published(title: str, figures: Mapping[str, tuple[Estimate, Estimate]]) -> Table:
    return Table(
        title, [{"classifier": n, AUC: auc, LAM: lam} for n, (auc, lam) in figures.items()]
    )
