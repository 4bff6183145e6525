"""The measures, against scikit-learn and against their definitions."""

from math import comb

import numpy as np
import pytest
from sklearn import metrics

from genremilter.model.decision import Action
from genremilter.replay.calibration import calibration_row
from genremilter.replay.estimates import percent_estimate, sign_test_p
from genremilter.replay.measures import AUC, COST, LAM, STRICT_MISSES, Measured, measure
from genremilter.replay.results import Results
from genremilter.scoring import Verdict


def results(gold, scores, threshold=0):
    return Results.of([("", g, s > threshold, s, "") for g, s in zip(gold, scores, strict=True)])


def drawn(seed, count=4000, decimals=1, apart=2.0):
    """The scores are true log-odds, and rounding makes many of them tie."""
    chance = np.random.default_rng(seed)
    gold = np.arange(count) % 2 == 1
    return results(gold, (apart * chance.normal(apart * (gold - 0.5))).round(decimals))


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_measures_agree_with_scikit_learn(decimals):
    run = drawn(decimals, decimals=decimals)
    row = Measured(run, 100).row() | calibration_row(run)
    (kept, lost), (missed, caught) = metrics.confusion_matrix(run.gold, run.flagged)
    lost_rates, caught_rates, _ = metrics.roc_curve(run.gold, run.scores, drop_intermediate=False)
    chances, odds = 1 / (1 + np.exp(-run.scores)), np.sqrt(lost / kept * missed / caught)
    expected = {
        AUC: 100 * (1 - metrics.roc_auc_score(run.gold, run.scores)),
        LAM: 100 * odds / (1 + odds),
        COST: (100 * lost + missed) / 4,
        STRICT_MISSES: 100 * (1 - caught_rates[lost_rates <= 0.001].max()),
        "ham_lost_percent": lost / 20,
        "spam_missed_percent": missed / 20,
    }
    assert {name: row[name].value for name in expected} == pytest.approx(expected)
    assert all(row[name].low <= row[name].value <= row[name].high for name in expected)
    assert row["brier"] == pytest.approx(metrics.brier_score_loss(run.gold, chances))
    assert row["log_loss"] == pytest.approx(metrics.log_loss(run.gold, chances))


def test_measures_count_ties_half():
    scored = [(False, 1), (False, 5), (True, 5), (True, 2), (True, 9)]
    verdicts = [
        Verdict(Action.TAG if score > 4 else Action.PASS, score, "none", "") for _, score in scored
    ]
    measures = measure([spam for spam, _ in scored], verdicts, 100)
    assert measures == (5, 2, 3, 1, 1, 101 * 200, pytest.approx(25))


def test_the_bootstrap_interval_is_as_wide_as_the_spread_between_samples():
    samples = [Measured(drawn(seed, 1000), 1).measures() for seed in range(200)]
    spread = np.std([each.one_minus_auc_percent for each in samples])
    _, low, high = Measured(drawn(0, 1000), 1).estimate(AUC)
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.25)


def test_calibration_error_tells_true_log_odds_from_timid_ones():
    run = drawn(1)
    errors = [
        calibration_row(results(run.gold, run.scores * scale))["calibration_error_percent"]
        for scale in (1, 0.3)
    ]
    assert errors[0] < 2 and errors[1] > 10


def test_no_ham_lost_is_not_taken_for_certainty():
    row = Measured(results([False] * 50 + [True] * 50, [-1] * 50 + [1] * 50), 100).row()
    assert row[COST].value == 0 and row[COST].high >= 1000
    assert row[LAM].value == pytest.approx(100 / 101) and row[LAM].high > row[LAM].value
    assert row["ham_lost_percent"] == (0, 0, pytest.approx(7.135, abs=0.001))


def test_one_class_leaves_ranking_measures_undefined():
    row = Measured(results([True, True], [1, -1]), 100).row()
    assert [row[name] for name in (AUC, LAM, STRICT_MISSES, "ham_lost_percent")] == [None] * 4
    assert row[COST].value == 500


def test_pairing_finds_a_gap_that_overlapping_intervals_hide():
    run = drawn(2, decimals=9)
    worse = results(run.gold, run.scores + np.random.default_rng(3).normal(0, 0.5, len(run)))
    first, second = Measured(run, 1), Measured(worse, 1)
    assert second.estimate(AUC).low < first.estimate(AUC).high
    test = second.difference(first, AUC)
    assert test["difference"].low > 0 and test["p"] < 0.01
    assert first.difference(Measured(run, 1), AUC) == {
        "measure": AUC,
        "difference": (0, 0, 0),
        "p": 1,
    }


def test_sign_test_and_wilson_interval_are_exact():
    assert sign_test_p(9, 2) == pytest.approx(2 * sum(comb(11, k) for k in range(3)) / 2**11)
    assert sign_test_p(0, 0) == 1 and sign_test_p(40_000, 10) == 0
    assert percent_estimate(81, 263) == pytest.approx((30.8, 25.53, 36.62), abs=0.005)
