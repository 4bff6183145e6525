"""The tribunal formula, against the paper."""

from itertools import combinations

import pytest

from genremilter.model.tribunal import noise_from_unanimity, unanimity

# (1-u)% and e% of Kołcz and Cormack's tables 3, 4 and 5.
TABLES = [
    *[(8.5, 2.9), (46.9, 19.4), (46.6, 19.2), (13.6, 4.8), (15.1, 5.3), (17.0, 6.0), (27.0, 10.0)],
    *[(14.9, 5.2), (56.1, 24.9), (43.2, 17.4), (42.5, 17.1), (30.5, 11.5), (15.0, 5.3)],
    *[(33.3, 12.7), (26.7, 9.9), (21.6, 7.8), (7.2, 2.5), (64.7, 31.5), (65.0, 31.7), (9.1, 3.1)],
    *[(46.4, 19.1), (16.7, 5.9), (46.5, 19.2), (10.1, 3.5)],
]


@pytest.mark.parametrize(("split", "noise"), TABLES)
def test_the_formula_gives_the_papers_noise(split, noise):
    assert round(100 * noise_from_unanimity(1 - split / 100), 1) == noise


def test_less_agreement_than_chance_has_no_rate():
    assert [noise_from_unanimity(u) for u in (0.24, 0.25, 1)] == [None, 0.5, 0]


@pytest.mark.parametrize(("spam", "ham"), [(3, 0), (2, 1), (2, 2), (5, 3), (1, 6)])
def test_unanimity_counts_every_triple(spam, ham):
    agreed = [len(set(three)) == 1 for three in combinations("s" * spam + "h" * ham, 3)]
    assert unanimity(spam, ham) == pytest.approx(sum(agreed) / len(agreed))


def test_two_votes_are_no_tribunal():
    with pytest.raises(ValueError, match="3 votes"):
        unanimity(1, 1)
