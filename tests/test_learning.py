"""Every method learns, and the default finds its way out of each trap of noisy feedback."""

import random
from functools import cache

import pytest

from genremilter.features.regions import extract_regions, with_opening
from genremilter.message.reading import read_message
from genremilter.model.arrays import Arrays
from genremilter.model.decision import probability
from genremilter.model.lessons import Context, Observation
from genremilter.model.noise import NoiseTables
from genremilter.model.noise_estimates import estimate_noise
from genremilter.replay.loop import replay
from genremilter.replay.measures import measure
from genremilter.replay.methods import new_method
from genremilter.replay.users import Labeller, Mover
from genremilter.scoring import shipped_router
from genremilter.settings import Settings
from rig import mail

POLICY = Settings().policy
GOLD = [random.Random(number).random() < 0.4 for number in range(3000)]


@cache
def examples(name):
    encoder = new_method(name, shipped_router(), POLICY)[0]
    messages = (read_message(mail.sample(("ham", "spam")[spam], n)) for n, spam in enumerate(GOLD))
    return [encoder.encode(with_opening(extract_regions(each), each)) for each in messages]


def run(name="default", noise=0.0, user=None, count=3000):
    """The method after the run, and the measures of the run's last third."""
    chance, method = random.Random(1), new_method(name, shipped_router(), POLICY)[1]
    labels = [spam != (chance.random() < noise) for spam in GOLD[:count]]
    verdicts = list(replay(examples(name)[:count], labels, method, user or Labeller(), POLICY))
    lost = measure(GOLD[count - len(verdicts) : count], verdicts, 100).ham_lost
    return method, measure(GOLD[count * 2 // 3 : count], verdicts[-count // 3 :], 100)._replace(
        ham_lost=lost
    )


@pytest.mark.parametrize("name", ["default", "paper", "overall", "experts", "bayes"])
def test_every_method_separates_clean_mail(name):
    _, measures = run(name, count=1500)
    assert measures.one_minus_auc_percent < 0.1
    assert measures.spam_missed < measures.spam / 2 and measures.ham_lost <= 1


def test_default_crosses_the_threshold_under_noise_that_stops_the_papers_method():
    ours, theirs = run(noise=0.1)[1], run("paper", noise=0.1)[1]
    assert ours.ham_lost == 0
    assert ours.spam_missed < 0.2 * ours.spam < 0.8 * theirs.spam < theirs.spam_missed


@pytest.mark.parametrize(("warm_start", "attention"), [(500, 1), (500, 0.15), (500, 0), (0, 1)])
def test_moves_from_any_user_lose_no_ham_and_catch_spam(warm_start, attention):
    _, measures = run(noise=0.05, user=Mover(warm_start, attention, seed=1))
    assert measures.ham_lost == 0 and measures.spam_missed < measures.spam / 2


def test_user_who_never_moves_mail_gives_no_evidence():
    user = Mover(0, attention=0, seed=1)
    assert not any(user.receive(None, True, False) for _ in range(1000))


def test_simulated_user_looks_late_and_at_the_stated_rates():
    for flagged, rate in ((False, 0.7), (True, 0.3)):
        user = Mover(10, attention=0.5, seed=3)
        seen = [
            (now, *lesson)
            for now in range(5210)
            for lesson in user.receive(now, not flagged, flagged)
        ]
        moves = [now - then for now, then, observation in seen[10:] if not observation.silent]
        assert [observation.context for *_, observation in seen[:10]] == [Context.LABEL] * 10
        assert set(moves) == {200}
        assert len(moves) / 5000 == pytest.approx(rate / 2, abs=0.02)


def test_rescues_move_a_confident_mistake():
    method, _ = run()
    mistake = max(examples("default"), key=method.score)
    scores = [method.score(mistake)]
    for _ in range(8):
        method.learn(mistake, Observation(Context.JUNK, spam=False))
        scores.append(method.score(mistake))
    assert probability(scores[0]) > 0.9999
    assert scores == sorted(scores, reverse=True) and scores[-1] < POLICY.threshold


def test_administrator_is_believed_more_than_a_user():
    def drop(context):
        method, _ = run(noise=0.05, count=900)
        spam = examples("default")[GOLD.index(True, 1000)]
        before = method.score(spam)
        method.learn(spam, Observation(context, spam=False))
        return before - method.score(spam)

    assert drop(Context.ADMIN) > drop(Context.LABEL) > 0


def count(tables, genre, spam, context, times, wrong):
    for observed, share in ((spam, 1 - wrong), (not spam, wrong)):
        for _ in range(round(times * share)):
            tables.count(genre, Observation(context, observed), float(spam))


def test_label_counts_for_less_in_a_noisy_genre():
    tables = NoiseTables(Arrays())
    for spam in (False, True):
        count(tables, 0, spam, Context.LABEL, 2000, 0.02)
        count(tables, 1, spam, Context.LABEL, 2000, 0.25)
    likelihoods = [tables.likelihoods(genre, Observation(Context.LABEL, True)) for genre in (0, 1)]
    ratios = [spam / ham for ham, spam in likelihoods]
    assert ratios == pytest.approx([0.98 / 0.02, 0.75 / 0.25], rel=0.2)


def test_noise_is_estimated_apart_from_attention_and_a_prior_is_never_shown():
    tables = NoiseTables(Arrays())
    count(tables, 2, False, Context.LABEL, 99, 0.1)
    assert estimate_noise(tables) == []
    count(tables, 0, True, Context.LABEL, 2000, 0.05)
    count(tables, 0, True, Context.INBOX, 2000, 1 - 0.4 * 0.95)
    count(tables, 1, False, Context.INBOX, 5000, 0.4 * 0.2)
    labelled, moved = estimate_noise(tables)
    assert labelled[:3] == ("advertising", "spam", 4000) and moved[:2] == ("listserv", "ham")
    assert (labelled.rate, moved.rate) == pytest.approx((0.05, 0.2), abs=0.01)
    assert 0.15 < moved.low < 0.2 < moved.high < 0.25


def test_interval_is_wide_where_attention_is_unknown():
    tables = NoiseTables(Arrays())
    count(tables, 0, True, Context.JUNK, 5000, 0.02)
    (estimate,) = estimate_noise(tables)
    assert estimate.low < 0.03 and estimate.high > 0.2
