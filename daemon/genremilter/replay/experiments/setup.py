"""What every experiment takes and gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from genremilter.model.decision import Action, Policy
from genremilter.replay.assessors import Panel
from genremilter.replay.corpus import Corpus
from genremilter.replay.results import Results
from genremilter.replay.runs import Contender, run_through
from genremilter.replay.tables import Table
from genremilter.scoring import Encoder

# The paper's classifiers pick the likelier class, whatever an error costs.
EVEN_COSTS = Policy(1, {Action.TAG: 1})


class Finding(NamedTuple):
    question: str
    supported: bool
    """Whether the paper's hypothesis holds here, with 95% confidence."""
    answer: str
    tables: list[Table]
    notes: list[str]


class Setup(NamedTuple):
    corpus: Corpus
    panel: Panel
    router: bytes
    foreign_router: bytes
    skip: int
    """How many of the first results are not counted."""
    others: Mapping[str, Results]
    """Other filters' results, by title."""

    def judged(self) -> list[int]:
        """The index lines whose results count."""
        lines = enumerate(self.corpus.entries)
        return [number for number, entry in lines if entry.scored][self.skip :]

    def route(self) -> list[str]:
        """The genre of each line. The panel labels them on the way, as it does in `run`."""
        genres = list(self.corpus.read("routing", Encoder(self.router).genre))
        for number, genre in enumerate(genres):
            self.panel.label(number, genre)
        return genres

    def run(self, contenders: Mapping[str, Contender]) -> dict[str, Results]:
        """The results that count. The verdict is the score's sign, without any safe start."""
        runs = run_through(self.corpus, list(contenders.values()), self.panel, EVEN_COSTS)
        counted = [run.results().take(slice(self.skip, None)) for run in runs]
        return {
            name: replace(results, flagged=results.scores > 0)
            for name, results in zip(contenders, counted, strict=True)
        }
