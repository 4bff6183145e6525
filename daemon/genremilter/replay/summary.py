"""All that one replay found, for the terminal, JSON and the report."""

from collections import Counter
from collections.abc import Sequence

from genremilter.model.ensemble import Ensemble
from genremilter.model.noise_estimates import estimate_noise
from genremilter.replay.agreement import noise_rows
from genremilter.replay.assessors import Panel
from genremilter.replay.calibration import calibration_row
from genremilter.replay.estimates import Estimate
from genremilter.replay.index import Entry, Kind
from genremilter.replay.measures import AUC, COST, LAM, STRICT_MISSES, Measured
from genremilter.replay.results import Results
from genremilter.replay.runs import Run
from genremilter.replay.tables import Row, Table, pick, text


def summarise(entries: Sequence[Entry], panel: Panel, run: Run) -> Row:
    def measures(results: Results) -> Row:
        return Measured(results, run.policy.cost_ratio).row() | calibration_row(results)

    results, kinds = run.results(), Counter(entry.kind for entry in entries)
    noise = estimate_noise(run.method.noise) if isinstance(run.method, Ensemble) else []
    given = [pair for pair in zip(panel.labels, entries, strict=True) if pair[0] is not None]
    votes = [panel.votes[number] for number in run.judged]
    return {
        **measures(results),
        "noise": [
            {"class" if name == "label" else name: value for name, value in cell._asdict().items()}
            for cell in noise
        ],
        "lines": {kind.value: kinds[kind] for kind in Kind},
        "training_labels": len(given),
        "training_labels_flipped": sum(label != entry.spam for label, entry in given),
        "simulated_noise": str(panel.noise) if panel.noise else None,
        "held_back": run.held_back,
        "unready": run.method.unready() or None,
        "genres": [{"genre": genre, **measures(own)} for genre, own in results.by_genre()],
        "assessors": list(noise_rows(votes, results.gold.tolist(), results.genres.tolist())),
    }


def headlines(summary: Row) -> dict[str, str]:
    said = {name: (str if type(cell) is int else text)(cell) for name, cell in summary.items()}
    labels = "{training_labels}, of which {training_labels_flipped} differ from the index's"
    if summary["simulated_noise"]:
        labels += "; simulated {simulated_noise}"
    if not summary["training_labels"]:
        labels = "none, so nothing was learned"
    return {
        "messages": said["messages"],
        "index lines": "{scored_and_trained} scored and trained, {scored_only} scored only, "
        "{trained_only} trained only".format(**summary["lines"]),
        "training labels": labels.format(**said),
        "safe start": f"{said['held_back']} messages were scored before flagging was allowed"
        + (f"; it never was, as {said['unready']}" if summary["unready"] else ""),
        "(1-AUC)%": said[AUC] if summary[AUC] else "undefined without both ham and spam",
        "LAM%": said[LAM],
        "ham lost": "{ham_lost} of {ham}; in percent {ham_lost_percent}".format(**said),
        "spam missed": "{spam_missed} of {spam}; in percent {spam_missed_percent}".format(**said),
        "cost per 1,000": said[COST],
        "missed% at 0.1%": f"{said[STRICT_MISSES]}, at the threshold that loses 0.1% of ham",
        "calibration": "error {calibration_error_percent}%, Brier score {brier}, "
        "log loss {log_loss}".format(**said),
    }


def genre_table(summary: Row) -> Table:
    columns = ("ham", "spam", AUC, LAM, "ham_lost", "spam_missed", COST, STRICT_MISSES, "brier")
    rows = [pick(row, "genre", *columns, intervals=(AUC, LAM)) for row in summary["genres"]]
    return Table("By genre", rows)


def noise_tables(summary: Row) -> list[Table]:
    learned = [
        pick(cell, "genre", "class", "observations") | {"noise_percent": noise_percent(cell)}
        for cell in summary["noise"]
    ]
    return [
        Table("Noise, as the filter estimates it", learned),
        Table("Noise, from the assessors' agreement", summary["assessors"]),
    ]


def noise_percent(cell: Row) -> Estimate:
    return Estimate(*(100 * cell[name] for name in ("rate", "low", "high")))
