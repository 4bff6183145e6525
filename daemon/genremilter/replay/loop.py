"""The online protocol: one step, whatever the method and the feedback."""

from collections.abc import Iterable, Iterator

from genremilter.model.decision import Action, Policy
from genremilter.model.lessons import Example, Method
from genremilter.replay.users import User
from genremilter.scoring import Verdict, decide


def deliver(
    example: Example, label: bool | None, judged: bool, method: Method, user: User, policy: Policy
) -> Verdict | None:
    """Score a message if it is to be judged, and then learn whatever the user shows by now."""
    verdict = decide(method, example, method.score(example), policy) if judged else None
    flagged = verdict is not None and verdict.action is not Action.PASS
    for lesson in user.receive(example, label, flagged):
        method.learn(*lesson)
    return verdict


def replay(
    examples: Iterable[Example],
    labels: Iterable[bool | None],
    method: Method,
    user: User,
    policy: Policy,
) -> Iterator[Verdict]:
    """The verdict on each message after the user's unjudged ones."""
    for number, (example, label) in enumerate(zip(examples, labels, strict=True)):
        if verdict := deliver(example, label, number >= user.unjudged, method, user, policy):
            yield verdict
