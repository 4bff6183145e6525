"""What `explain` found, laid out for a person."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from genremilter.cli.terminal import printable

_REASONS = {
    "copy-of-report": "it is a near-copy of spam that the recipient reported",
    "unwanted-sender": "the recipient keeps junking this sender's mail",
    "correspondent": "a recipient wrote to this sender or rescued its mail, and it is verified",
    "wanted-sender": "a recipient keeps this sender's mail",
    "allow-list": "its sender is on the allow list",
    "block-list": "its sender is on the block list",
    "gtube": "it holds the GTUBE test string",
}


def as_text(account: dict[str, Any]) -> str:
    sections = (_summary, _costs, _members, _regions, _words, _feedback)
    return "\n\n".join("\n".join(map(printable, section(account))) for section in sections)


def _when(time: float) -> str:
    return datetime.fromtimestamp(time).isoformat(" ", "seconds")


def _summary(account: dict[str, Any]) -> Iterator[str]:
    rows = {"message": account.get("path")}
    if scan := account.get("scan"):
        rows["scan"] = f"{scan['id']} at {_when(scan['time'])}" + " (trial mode)" * scan["trial"]
        rows |= {"queue id": scan["queue_id"], "to": ", ".join(scan["recipients"])}
    rows |= {name: account[name] for name in ("from", "subject", "genre")}
    rows["verdict"] = f"{account['verdict']} ({account['action']})"
    rows["because"] = _REASONS.get(account["reason"], account["reason"])
    rows["score"] = (
        f"{account['score']:.2f} by the shared model, or {account['probability']:.2%} spam; "
        f"flagging takes {account['required']:.2f}"
    )
    if scan:
        rows["score now"] = f"{account['score_now']:.2f}"
    return (f"{name:10} {value}" for name, value in rows.items() if value)


def _costs(account: dict[str, Any]) -> Iterator[str]:
    yield "Expected cost of each action at that score"
    yield from (f"  {action:18} {cost:8.3f}" for action, cost in account["expected_costs"].items())


def _members(account: dict[str, Any]) -> Iterator[str]:
    then = account.get("scan", {}).get("members", {})
    yield f"{'Members (+ is spam)':20} {'now':>8}" + f" {'at scan':>8}" * bool(then)
    for name, share in account["members"].items():
        yield f"  {name:18} {share:+8.2f}" + (f" {then[name]:+8.2f}" if name in then else "")


def _regions(account: dict[str, Any]) -> Iterator[str]:
    yield "Regions that weigh most now"
    yield from (f"  {name:18} {share:+8.2f}" for name, share in account["regions"].items())


def _words(account: dict[str, Any]) -> Iterator[str]:
    yield "Words that weigh most now" if account["words"] else "None of its words has been learned"
    for word in account["words"]:
        yield f"  {word['region']:18} {word['share']:+8.2f}  {word['word'][:60]}"


def _feedback(account: dict[str, Any]) -> Iterator[str]:
    yield "Feedback" if account["feedback"] else "No feedback"
    for word in account["feedback"]:
        when = _when(word["time"]) if word["time"] else "before retention"
        how = f" by {word['kind']}" if word["kind"] else ""
        weight = f" (weight {word['weight']:.2f})" if word["weight"] < 1 else ""
        label = "spam" if word["spam"] else "ham"
        yield f"  {when}  {word['user'] or 'the administrator'}: {label}{how}{weight}"
