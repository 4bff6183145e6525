"""Run fresh methods through a corpus side by side, on the same labels and in one pass."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from genremilter.features.regions import Regions
from genremilter.model.arrays import Arrays
from genremilter.model.decision import Policy
from genremilter.model.lessons import Example
from genremilter.model.router import GENRES
from genremilter.replay.assessors import Panel
from genremilter.replay.corpus import Corpus
from genremilter.replay.index import Entry
from genremilter.replay.loop import deliver
from genremilter.replay.methods import new_method
from genremilter.replay.results import Results, result_row
from genremilter.replay.users import Labeller, User


class Contender(NamedTuple):
    method: str
    router: bytes


class Run:
    def __init__(self, contender: Contender, policy: Policy, user: User) -> None:
        self.arrays = Arrays()
        self.encoder, self.method = new_method(*contender, policy, self.arrays)
        self.policy, self._user = policy, user
        self.judged: list[int] = []
        """For each result, its place among the index's lines."""
        self.held_back = 0
        """How many results were given while the method might not flag."""
        self._rows: list[tuple[str, bool, bool, float, str]] = []

    def deliver(self, number: int, entry: Entry, example: Example, label: bool | None) -> None:
        judged = entry.scored and number >= self._user.unjudged
        if verdict := deliver(example, label, judged, self.method, self._user, self.policy):
            self.judged.append(number)
            self.held_back += bool(verdict.unready)
            self._rows.append(result_row(entry.name, entry.spam, verdict))

    def results(self) -> Results:
        return Results.of(self._rows)


def run_through(
    corpus: Corpus,
    contenders: Sequence[Contender],
    panel: Panel,
    policy: Policy,
    new_user: Callable[[], User] = Labeller,
) -> list[Run]:
    """Noise by genre follows the first contender's router. Late feedback reads its file again."""
    runs = [Run(contender, policy, new_user()) for contender in contenders]
    encoders = [run.encoder for run in runs]

    def encode(regions: Regions) -> list[Example]:
        examples = {encoder: encoder.encode(regions) for encoder in set(encoders)}
        return [examples[encoder] for encoder in encoders]

    for number, examples in enumerate(corpus.read("replaying", encode)):
        label = panel.label(number, GENRES[examples[0].genre])
        for run, example in zip(runs, examples, strict=True):
            run.deliver(number, corpus.entries[number], example, label)
    return runs
