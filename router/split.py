"""Split the corpora into a training and a test side. A sender or a campaign stays on one side.

The result is frozen in split.tsv: running this again would move labelled messages between sides
whenever the reading of messages has changed.
"""

import csv
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from corpus import DEFAULT_CORPORA, Mail, read_corpora

from genremilter.features.domains import registered_domain

SPLIT_FILE = Path(__file__).with_name("split.tsv")
KEY_LENGTH = 12

_TEST_SHARE = 0.35
_DIRECT_TEST_SHARE = 0.7  # Of groups with a reply outside any list, since personal mail is scarce.
_LARGEST_TEST_GROUP = 150  # A larger one would be most of its genre's test.
_PROVIDER = re.compile(
    r"(aol|earthlink|example|excite|gmail|gmx|hotmail|lycos|mail|msn|netscape|outlook|yahoo)\."
)
_LIST_FIELDS = frozenset({"list-post", "mailing-list", "x-beenthere"})
_NEAR_COPY = 0.6  # Jaccard similarity of the texts' word triples.
_SKETCH = 6
_WORD = re.compile(r"[^\W\d_]+")


class Place(NamedTuple):
    side: str
    group: int
    """Shared by the messages that senders and near-copies connect."""
    campaign: int
    """Shared by near-copies."""


def read_split() -> dict[str, Place]:
    """Each message's place, by the first KEY_LENGTH characters of its digest."""
    with SPLIT_FILE.open() as file:
        return {
            row["digest"]: Place(row["side"], int(row["group"]), int(row["campaign"]))
            for row in csv.DictReader(file, delimiter="\t")
        }


def _near_copies(mails: Sequence[Mail]) -> Iterator[tuple[int, int]]:
    triples = []
    sharing = defaultdict(list)
    for index, mail in enumerate(mails):
        words = _WORD.findall(f"{mail.regions['subject']} {mail.regions['text']}".lower())
        triples.append({crc32(" ".join(words[at : at + 3]).encode()) for at in range(len(words))})
        for smallest in sorted(triples[-1])[:_SKETCH]:
            sharing[smallest].append(index)
    for a, b in {pair for indexes in sharing.values() for pair in combinations(indexes, 2)}:
        if len(triples[a] & triples[b]) >= _NEAR_COPY * len(triples[a] | triples[b]):
            yield a, b


def _same_senders(mails: Sequence[Mail]) -> Iterator[tuple[int, int]]:
    """A sender is an address, and off discussion lists also a domain that is not a provider's."""
    first: dict[str, int] = {}
    for index, mail in enumerate(mails):
        if domain := registered_domain(mail.regions.get("from-domain", "").lower()):
            address = f"{mail.regions['from-local'].lower()}@{domain}"
            yield first.setdefault(address, index), index
            if _LIST_FIELDS.isdisjoint(mail.regions) and not _PROVIDER.match(domain):
                yield first.setdefault(domain, index), index


def _components(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    parents = list(range(count))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parents[high] = low
    return [root(index) for index in range(count)]


def split(mails: Sequence[Mail]) -> list[Place]:
    copies = list(_near_copies(mails))
    campaigns = _components(len(mails), copies)
    groups = _components(len(mails), [*copies, *_same_senders(mails)])
    direct = {
        group
        for group, mail in zip(groups, mails, strict=True)
        if "in-reply-to" in mail.regions and _LIST_FIELDS.isdisjoint(mail.regions)
    }
    tested = set()
    for group, size in Counter(groups).items():
        share = _DIRECT_TEST_SHARE if group in direct else _TEST_SHARE
        if size <= _LARGEST_TEST_GROUP and crc32(mails[group].digest.encode()) < share * 2**32:
            tested.add(group)
    return [
        Place("test" if group in tested else "training", group, campaign)
        for group, campaign in zip(groups, campaigns, strict=True)
    ]


if __name__ == "__main__":
    corpus = read_corpora(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_CORPORA)
    with SPLIT_FILE.open("x") as out:
        print("digest", *Place._fields, sep="\t", file=out)
        for digest, place in zip(corpus, split(list(corpus.values())), strict=True):
            print(digest[:KEY_LENGTH], *place, sep="\t", file=out)
