"""E1 and E2: can classifiers tell on which messages three assessors will agree?"""

import random
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genremilter.errors import Problem
from genremilter.model.tribunal import TRIBUNAL
from genremilter.replay import published
from genremilter.replay.estimates import Estimate, Flags, Floats
from genremilter.replay.experiments.setup import Finding, Setup
from genremilter.replay.measures import AUC, Measured
from genremilter.replay.pairing import shared_messages
from genremilter.replay.results import Results
from genremilter.replay.runs import Contender
from genremilter.replay.tables import Table

_CLASSIFIERS = ("overall", "default", "bayes")
_CHANCE = 50


def tribunal(setup: Setup) -> Finding:
    if len(setup.others) == 1:
        raise Problem("a tribunal needs at least two result files")
    runs, agreed = _classifiers_and_agreement(setup)
    verdicts = np.array([run.flagged for run in runs.values()])
    consensus = (verdicts == verdicts[0]).all(axis=0).astype(float)
    question = "Does a tribunal of classifiers predict the assessors' agreement?"
    return _finding(question, {", ".join(runs): consensus}, runs, agreed, published.TRIBUNAL)


def confidence(setup: Setup) -> Finding:
    runs, agreed = _classifiers_and_agreement(setup)
    distances = {
        name: abs(run.scores - (_threshold(run) if setup.others else 0))
        for name, run in runs.items()
    }
    question = "Does a classifier's confidence predict the assessors' agreement?"
    return _finding(question, distances, runs, agreed, published.CONFIDENCE)


def _threshold(run: Results) -> float:
    """A result file does not give it, but it lies between the scores of the two verdicts."""
    passed, flagged = run.scores[~run.flagged], run.scores[run.flagged]
    edges = np.array([passed.max(initial=-np.inf), flagged.min(initial=np.inf)])
    return float(edges[np.isfinite(edges)].mean()) if np.isfinite(edges).any() else 0.0


def _classifiers_and_agreement(setup: Setup) -> tuple[dict[str, Results], Flags]:
    """For the messages with a tribunal: the results, and whether three drawn assessors agree."""
    lines = np.array(setup.judged())
    if setup.others:
        setup.route()
        entries = [setup.corpus.entries[number] for number in lines]
        listed = Results.of([(entry.name, entry.spam, False, 0, "") for entry in entries])
        ours, *theirs = shared_messages(
            [listed, *setup.others.values()], ["the index", *setup.others]
        )
        runs = {
            n: run.take(own) for (n, run), own in zip(setup.others.items(), theirs, strict=True)
        }
        lines = lines[ours]
    else:
        runs = setup.run({name: Contender(name, setup.router) for name in _CLASSIFIERS})
    votes = [setup.panel.votes[number] for number in lines]
    enough = np.array([sum(each) >= TRIBUNAL for each in votes])
    chance = random.Random(f"tribunal {setup.panel.seed}")
    drawn = (each.draw(TRIBUNAL, chance) for each in votes if sum(each) >= TRIBUNAL)
    agreed = np.array([len(set(three)) == 1 for three in drawn], bool)
    if agreed.all() or not agreed.any():
        raise Problem(
            f"the assessors agree on {agreed.sum()} of the {len(agreed)} counted messages that "
            f"have {TRIBUNAL} labels, so there is nothing to predict"
        )
    return {name: run.take(enough) for name, run in runs.items()}, agreed


def _finding(
    question: str,
    predictions: Mapping[str, Floats],
    runs: Mapping[str, Results],
    agreed: Flags,
    paper: Mapping[str, Estimate],
) -> Finding:
    def table(title: str, estimates: Mapping[str, Estimate | None]) -> Table:
        return Table(title, [{"classifier": name, AUC: each} for name, each in estimates.items()])

    task = replace(next(iter(runs.values())), gold=agreed)
    found = {
        name: Measured(replace(task, scores=scores), 1).estimate(AUC)
        for name, scores in predictions.items()
    }
    better = [name for name, estimate in found.items() if estimate and estimate.high < _CHANCE]
    answer = f"Better than chance, which is 50: {'; '.join(better) or 'none'}."
    title = f"Here: {len(agreed):,} messages, with {agreed.mean():.1%} of tribunals unanimous"
    tables = [table(title, found), table("The paper, on trec05p-1", paper)]
    return Finding(question, bool(better), answer, tables, [])
