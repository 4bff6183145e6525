"""Line up the same messages in several result files, whose paths may start differently."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

import numpy as np

from genremilter.errors import Problem
from genremilter.replay.estimates import Numbers
from genremilter.replay.lines import label_word
from genremilter.replay.results import Results


def shared_messages(runs: Sequence[Results], titles: Sequence[str]) -> list[Numbers]:
    """For each run, the places of the messages that all runs have, in the first one's order."""
    places = _places(runs, titles)
    shared = list(places[0])
    for title, own in zip(titles, places, strict=True):
        if not (shared := [key for key in shared if key in own]):
            raise Problem(f"{title}: has no message in common with {titles[0]}")
    chosen = [np.array([own[key] for key in shared]) for own in places]
    gold = runs[0].gold[chosen[0]]
    for title, run, at in zip(titles, runs, chosen, strict=True):
        for place in at[run.gold[at] != gold][:1]:
            message = repr(run.names[place]) if run.names[place] else f"message {place + 1}"
            raise Problem(
                f"{title}: judges {message} to be {label_word(run.gold[place])}, "
                f"but {titles[0]} does not; they must come from the same index"
            )
    return chosen


def _places(runs: Sequence[Results], titles: Sequence[str]) -> list[dict[tuple[str, int], int]]:
    if all(all(run.names) for run in runs):
        depth = max(_telling_depth(list(run.names)) for run in runs)
        return [_numbered([_tail(name, depth) for name in run.names]) for run in runs]
    for title, run in zip(titles, runs, strict=True):
        if len(run) != len(runs[0]):
            raise Problem(
                f"{title}: has {len(run)} results and {titles[0]} has {len(runs[0])}; "
                "without file names they cannot be paired"
            )
    return [_numbered([""] * len(run)) for run in runs]


def _tail(name: str, depth: int) -> str:
    return "/".join(name.split("/")[-depth:])


def _telling_depth(names: Sequence[str]) -> int:
    """How many of a path's last parts tell it from the others."""
    distinct = len(set(names))
    return next(d for d in count(1) if len({_tail(name, d) for name in names}) == distinct)


def _numbered(names: Sequence[str]) -> dict[tuple[str, int], int]:
    """An index may list a file twice, so the key counts its appearances."""
    seen: Counter[str] = Counter()
    places = {}
    for place, name in enumerate(names):
        places[name, seen[name]] = place
        seen[name] += 1
    return places
