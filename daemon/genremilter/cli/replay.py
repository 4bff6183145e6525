"""`genremilter replay`"""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from genremilter.cli.batches import map_in_order
from genremilter.cli.inputs import INDEX_HELP
from genremilter.cli.terminal import at_least, progress
from genremilter.errors import Problem
from genremilter.features.regions import extract_regions, with_opening
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Example
from genremilter.model.noise_estimates import NoiseEstimate, estimate_noise
from genremilter.replay.index import Entry, read_index, read_labels
from genremilter.replay.loop import replay
from genremilter.replay.measures import Measures, measure
from genremilter.replay.methods import new_method
from genremilter.replay.users import Labeller, Mover, User
from genremilter.scoring import CurrentModel
from genremilter.settings import Settings

_WARM_START = 1000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("index", type=Path, metavar="INDEX", help=INDEX_HELP)
    add("--results", type=Path, metavar="FILE", help="write a line per message")
    add("--json", action="store_true", help="print the summary as JSON")
    add("--train-labels", type=Path, metavar="FILE", help="spam, ham or none per index line")
    add("--method", choices=["default", "paper", "overall", "experts", "bayes"], default="default")
    add("--feedback", choices=["full", "moves"], default="full", help="labels, or folder moves")
    add("--warm-start", type=at_least(0), metavar="N", help=f"moves: labels first ({_WARM_START})")
    add("--attention", type=at_least(0.0), metavar="FACTOR", help="moves: how often users look (1)")
    add("--seed", type=int, default=1, metavar="N", help="for the simulated user (1)")


def run(arguments: Namespace, settings: Settings) -> None:
    entries = read_index(arguments.index)
    labels: list[bool | None] = [entry.spam for entry in entries]
    if arguments.train_labels:
        labels = read_labels(arguments.train_labels, len(entries))
    user = _user(arguments)
    judged = entries[user.unjudged :]
    if not judged:
        raise Problem(f"the warm start takes all {len(entries)} messages; lower --warm-start")
    router = CurrentModel(settings.state_dir).get().router
    encoder, method = new_method(arguments.method, router, settings.policy)

    def encode(entry: Entry) -> Example:
        message = read_message(read_file(entry.path))
        regions = extract_regions(message, None, settings.authserv_ids)
        return encoder.encode(with_opening(regions, message))

    with open(arguments.results or os.devnull, "w", errors="surrogateescape") as results:
        examples = progress("replaying", map_in_order(encode, entries), len(entries))
        verdicts = list(replay(examples, labels, method, user, settings.policy))
        results.writelines(
            f"file={entry.name} judge={'spam' if entry.spam else 'ham'} class={verdict.label} "
            f"score={verdict.score:.6f} genre={verdict.genre}\n"
            for entry, verdict in zip(judged, verdicts, strict=True)
        )
    measures = measure([entry.spam for entry in judged], verdicts, settings.policy.cost_ratio)
    noise = estimate_noise(method.noise) if isinstance(method, Ensemble) else []
    (_print_json if arguments.json else _print_plain)(measures, noise)


def _user(arguments: Namespace) -> User:
    warm_start, attention = arguments.warm_start, arguments.attention
    if arguments.feedback == "moves":
        warm_start = _WARM_START if warm_start is None else warm_start
        return Mover(warm_start, 1.0 if attention is None else attention, arguments.seed)
    if warm_start is not None or attention is not None:
        raise Problem("--warm-start and --attention go with --feedback moves")
    return Labeller()


def _print_json(measures: Measures, noise: list[NoiseEstimate]) -> None:
    cells = [
        {"class" if name == "label" else name: value for name, value in cell._asdict().items()}
        for cell in noise
    ]
    print(json.dumps({**measures._asdict(), "noise": cells}))


def _print_plain(measures: Measures, noise: list[NoiseEstimate]) -> None:
    auc_loss = measures.one_minus_auc_percent
    print(f"messages        {measures.messages}")
    print(f"(1-AUC)%        {'undefined' if auc_loss is None else f'{auc_loss:.4f}'}")
    print(f"ham lost        {measures.ham_lost} of {measures.ham}")
    print(f"spam missed     {measures.spam_missed} of {measures.spam}")
    print(f"cost per 1,000  {measures.cost_per_1000:.1f}")
    if noise:
        print("\ngenre          class  observed   noise  95% interval")
    for cell in noise:
        interval = f"{cell.low:.1%} to {cell.high:.1%}"
        print(f"{cell.genre:14} {cell.label:5} {cell.observations:9} {cell.rate:7.1%}  {interval}")
