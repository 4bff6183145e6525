"""The minimum-Bayes-risk decision (Kochanski 2.6), on scores that are log-odds of spam."""

from collections.abc import Mapping
from enum import StrEnum
from math import exp, log

_SATURATED = 30.0


class Action(StrEnum):
    PASS = "pass"
    TAG = "tag"
    QUARANTINE = "quarantine"
    REJECT = "reject"


def probability(score: float) -> float:
    return 1 / (1 + exp(-max(-_SATURATED, min(_SATURATED, score))))


class Policy:
    """An action pays when P(spam) x the cost of a miss exceeds P(ham) x its cost for a ham."""

    def __init__(self, missed_spam_cost: float, ham_costs: Mapping[Action, float]) -> None:
        self._missed_spam_cost, self._ham_costs = missed_spam_cost, ham_costs
        self.cost_ratio = ham_costs[Action.TAG] / missed_spam_cost
        self.threshold = log(self.cost_ratio)
        self._gravest_first = [
            (log(ham_costs[action] / missed_spam_cost), action)
            for action in reversed(Action)
            if action in ham_costs
        ]

    def action(self, score: float) -> Action:
        for threshold, action in self._gravest_first:
            if score > threshold:
                return action
        return Action.PASS

    def expected_costs(self, score: float) -> dict[Action, float]:
        """An action is taken if it costs less than passing, the gravest such action first."""
        costs = {action: probability(-score) * cost for action, cost in self._ham_costs.items()}
        return {Action.PASS: probability(score) * self._missed_spam_cost, **costs}
