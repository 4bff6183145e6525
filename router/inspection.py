"""What the shipped router relies on, and what it costs. Each measure prints Markdown."""

import time
from pathlib import Path
from statistics import median
from zlib import crc32

import numpy as np
from build import ROUTER_FILE, read_shipped
from corpus import read_corpora
from measures import print_heading, print_row
from training_set import read_labelled, read_written, without_accidents

from genremilter.features.hashing import hash_words, salt, words
from genremilter.features.routing import ROUTED_REGIONS, facts, routing_features
from genremilter.model.router import CLASSIFIERS, GENRES, SLOT_COUNT
from genremilter.scoring import genre_features

_FEATURES_LISTED = 16
_PASSES = 7


def strongest_features(corpora: Path) -> None:
    """The facts and words that push hardest towards each genre."""
    names: dict[int, str] = {}
    for mail, _ in read_labelled(corpora, "training") + read_written():
        regions = without_accidents(mail.regions)
        for region in ROUTED_REGIONS:
            for word in words(region, regions[region]):
                name = word.decode() if region == "text" else f"{region}:{word.decode()}"
                names.setdefault(crc32(word, salt(region)) % SLOT_COUNT, name)
        names |= {crc32(fact.encode()) % SLOT_COUNT: f"*{fact}*" for fact in facts(regions)}
    router = read_shipped()
    print_heading("Genre", "Strongest features")
    for genre in range(CLASSIFIERS):
        ranked = router.slots[np.argsort(-router.weights[:, genre] * router.strength)].tolist()
        listed = [names[slot] for slot in ranked if slot in names][:_FEATURES_LISTED]
        print_row(GENRES[genre], ", ".join(listed))


def header_sensitivity(corpora: Path) -> None:
    """How many test messages change genre when their headers are those of another decade."""
    router = read_shipped()
    test = [one.mail.regions for one in read_labelled(corpora, "test")]
    print_heading("Change", "Messages", "Routed elsewhere")
    for change, present in (("Add List-Unsubscribe", False), ("Remove List-Unsubscribe", True)):
        chosen = [regions for regions in test if ("list-unsubscribe" in regions) == present]
        moved = 0
        for regions in chosen:
            changed = {"list-unsubscribe": ""} | regions
            if present:
                del changed["list-unsubscribe"]
            moved += router.route(genre_features(regions)) != router.route(genre_features(changed))
        print_row(change, len(chosen), moved)


def speed(corpora: Path) -> None:
    """The time that routing adds to a message whose words are already hashed."""
    mails = read_corpora(corpora).values()
    loading, routing = [], []
    for _ in range(_PASSES):
        began = time.perf_counter()
        router = read_shipped()
        loading.append((time.perf_counter() - began) * 1e3)
        spent = 0.0
        for mail in mails:
            content = hash_words(mail.regions, ROUTED_REGIONS)
            began = time.perf_counter()
            router.route(routing_features(mail.regions, content))
            spent += time.perf_counter() - began
        routing.append(spent / len(mails) * 1e6)
    print_heading("Measure", "Median pass", "Best pass")
    for name, times in (
        (f"Routing, µs a message, mean of {len(mails):,}", routing),
        (f"Loading {ROUTER_FILE.stat().st_size:,} bytes, ms", loading),
    ):
        print_row(name, f"{median(times):.1f}", f"{min(times):.1f}")
