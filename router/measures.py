"""How well routers route mail that they were not trained on. Each measure prints Markdown."""

import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
from build import read_shipped
from corpus import SOURCES
from labels import read_labels
from split import KEY_LENGTH, read_split
from synthetic_mail import SYNTHETIC, read_phrases, read_synthetic
from training_set import Labelled, as_received, read_labelled, read_written, train

from genremilter.model.router import GENRES, Router
from genremilter.model.router_training import (
    Counts,
    confusion_matrix,
    f1_scores,
    macro_f1,
    train_router,
)
from genremilter.scoring import genre_features

_FOLDS = 3
_CURVE_SIZES = (100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_SITE_SIZES = (30, 100, 300)
_RECENT = ("circuit-notices", "cwl-spam", "glitchy-spam", "sisimai-bounces", "templates")


def print_row(*cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def _print_confusion(title: str, confusion: Counts) -> None:
    print_heading(title, *GENRES, "F1")
    for genre, score in f1_scores(confusion).items():
        print_row(genre, *confusion[GENRES.index(genre)], score)
    print(f"\nMacro-F1 {macro_f1(confusion):.3f}, accuracy {_accuracy(confusion):.3f}")


def _confusion(router: Router, labelled: list[Labelled]) -> Counts:
    return confusion_matrix(router, as_received(labelled))


def _accuracy(confusion: Counts) -> float:
    return float(confusion.trace() / confusion.sum())


def frozen_test(corpora: Path) -> None:
    """The shipped router on the frozen test set."""
    router, test = read_shipped(), read_labelled(corpora, "test")
    _print_confusion("Label, routed to", _confusion(router, test))
    drawn = {label.digest for label in read_labels("test") if label.picked == "random"}
    confusion = _confusion(router, [one for one in test if one.mail.digest in drawn])
    print(f"The random draw alone: {macro_f1(confusion):.3f}, accuracy {_accuracy(confusion):.3f}")


def cross_validation(corpora: Path) -> None:
    """Cross-validation on the training side, by sender group, and on the synthetic mail."""
    labelled, places = read_labelled(corpora, "training"), read_split()
    groups = [places[one.mail.digest[:KEY_LENGTH]].group for one in labelled]
    real: list[list[Labelled]] = [[] for _ in range(_FOLDS)]
    for group, _ in Counter(groups).most_common():
        members = [one for one, its in zip(labelled, groups, strict=True) if its == group]
        min(real, key=len).extend(members)
    written = read_written()
    synthetic = [one for one in written if one.mail.source == SYNTHETIC]
    totals = np.zeros((2, len(GENRES), len(GENRES)), np.int64)
    for fold in range(_FOLDS):
        held = (real[fold], synthetic[fold::_FOLDS])
        digests = {one.mail.digest for part in held for one in part}
        router = train([one for one in labelled + written if one.mail.digest not in digests])
        totals += [_confusion(router, part) for part in held]
    _print_confusion("Training side", totals[0])
    _print_confusion("Synthetic", totals[1])


def languages_left_out(corpora: Path) -> None:
    """Each language's synthetic messages, by a router that has seen only its stock phrases."""
    base = read_labelled(corpora, "training")
    base += [Labelled(one.mail, one.genre) for one in read_phrases()]
    synthetic = list(read_synthetic())
    print_heading("Language", "Messages", "Accuracy")
    for language, count in Counter(one.language for one in synthetic).most_common():
        held = [Labelled(mail, genre) for mail, genre, its in synthetic if its == language]
        kept = [Labelled(mail, genre) for mail, genre, its in synthetic if its != language]
        print_row(language, count, _accuracy(_confusion(train(base + kept), held)))


def sources_left_out(corpora: Path) -> None:
    """Each source of mail left out of training in turn."""
    training, test = read_labelled(corpora, "training"), read_labelled(corpora, "test")
    written = read_written()
    print_heading("Left out", "Test macro-F1", "Its labels, both sides", "Accuracy on them")
    cases: dict[str, tuple[str, ...]] = {source: (source,) for source in SOURCES}
    cases["all since 2003"] = _RECENT
    cases["all SpamAssassin"] = tuple(source for source in SOURCES if source not in _RECENT)
    pooled = np.zeros((len(GENRES), len(GENRES)), np.int64)
    for name, sources in cases.items():
        router = train([one for one in training if one.mail.source not in sources] + written)
        own = [one for one in training + test if one.mail.source in sources]
        whole = macro_f1(_confusion(router, test))
        print_row(name, whole, len(own), _accuracy(_confusion(router, own)))
        pooled += _confusion(router, [one for one in test if one.mail.source == name])
    print_row("all synthetic", macro_f1(_confusion(train(training), test)), "", "")
    _print_confusion("Each test message without its source", pooled)


def learning_curve(corpora: Path) -> None:
    """Uncertainty against random sampling, replayed on the labelled real mail alone."""
    pool, test = read_labelled(corpora, "training"), read_labelled(corpora, "test")
    drawn = sum(label.picked == "random" for label in read_labels("training"))
    at_random = pool[:drawn] + random.Random(0).sample(pool[drawn:], len(pool) - drawn)
    chosen, waiting = pool[:0], pool[:]
    print_heading("Labels", "Random", "Uncertainty", "Accuracy, random", "Accuracy, uncertainty")
    for size in _CURVE_SIZES:
        chosen, waiting = chosen + waiting[: size - len(chosen)], waiting[size - len(chosen) :]
        router = train(chosen)
        both = _confusion(train(at_random[:size]), test), _confusion(router, test)
        print_row(size, *map(macro_f1, both), *map(_accuracy, both))
        waiting.sort(key=lambda one: -router.uncertainty(genre_features(one.mail.regions)))


def adapting(corpora: Path) -> None:
    """A router that has seen no recent mail adapts to it, as the shipped one would to a site."""
    training, test = read_labelled(corpora, "training"), read_labelled(corpora, "test")
    written = read_written()
    held = [one for one in written if one.mail.source == SYNTHETIC][::_FOLDS]
    older = [one for one in training if one.mail.source not in _RECENT]
    start = train(older + [one for one in written if one not in held])
    site = [one for one in training if one.mail.source in _RECENT]
    random.Random(0).shuffle(site)
    judged = (
        [one for one in test if one.mail.source in _RECENT],
        [one for one in test if one.mail.source not in _RECENT],
        held,
    )
    cases = {str(size): site[:size] for size in (0, *_SITE_SIZES)}
    cases["100, all scam"] = [one for one in site if one.genre == "scam"][:100]
    print_heading("Site's labels", "Site's test mail", "Other test mail", "Synthetic", "Seconds")
    for name, labelled in cases.items():
        examples = as_received(labelled)
        began = time.perf_counter()
        router = train_router(examples, start=start)
        seconds = time.perf_counter() - began
        print_row(name, *(_accuracy(_confusion(router, part)) for part in judged), f"{seconds:.2f}")
