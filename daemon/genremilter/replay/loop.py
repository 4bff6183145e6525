"""The online protocol: one loop, whatever the method and the feedback."""

from collections.abc import Iterable, Iterator

from genremilter.model.decision import Action, Policy
from genremilter.model.lessons import Example, Method
from genremilter.replay.users import User
from genremilter.scoring import Verdict, decide


def replay(
    examples: Iterable[Example],
    labels: Iterable[bool | None],
    method: Method,
    user: User,
    policy: Policy,
) -> Iterator[Verdict]:
    """The verdict on each message after the user's unjudged ones."""
    for number, (example, label) in enumerate(zip(examples, labels, strict=True)):
        flagged = False
        if number >= user.unjudged:
            verdict = decide(method, example, method.score(example), policy)
            flagged = verdict.action is not Action.PASS
            yield verdict
        for lesson in user.receive(example, label, flagged):
            method.learn(*lesson)
