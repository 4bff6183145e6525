"""The corpus through the product's own interfaces: python benchmarks/deployment.py

It starts Postfix, so it needs root.
"""

import email
import tempfile
from collections import Counter
from pathlib import Path

from corpora import ARRIVAL, print_table, tool, write_index
from score_results import measure

from genremilter.message.mailboxes import read_file
from genremilter.replay.index import read_index
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, Site, wait_for

ENTRIES = read_index(ARRIVAL)
EVEN, ODD = ENTRIES[1::2], ENTRIES[0::2]  # By line number, which starts at 1.


def trained(folder, *commands):
    site = Site(tempfile.mkdtemp(dir=folder))
    for entries in commands:
        site.run("train", "--index", write_index(site.folder / "index", entries))
    return site


def through_milter(site, entries):
    """Judged by the headers that the milter sets."""
    index, results = write_index(site.folder / "test", entries), site.folder / "results"
    with Daemon(site) as daemon:
        tool("milter_load.py", index, daemon.milter, "-c", 2, "--results", results)
    measures, spam = measure(results), sum(entry.spam for entry in entries)
    assert measures.messages == len(entries)
    caught = f"{1 - measures.spam_missed / spam:.1%}"
    return caught, f"{measures.ham_lost} of {len(entries) - spam}", f"{measures.cost:.0f}"


def training_rows(folder):
    yield "Even lines; tested on odd lines", *through_milter(trained(folder, EVEN), ODD)
    earlier, later = ENTRIES[: len(ENTRIES) // 2], ENTRIES[len(ENTRIES) // 2 :]
    ham, spam = ([entry for entry in earlier if entry.spam == label] for label in (False, True))
    more_spam = [entry for entry in ENTRIES if entry.spam][:1500]
    for name, commands in {
        "First half in arrival order": [earlier],
        "Its ham, then its spam": [ham, spam],
        "Its spam, then its ham": [spam, ham],
        "Its spam alone": [spam],
        "3 ham and 1,500 spam": [ham[:3], more_spam],
        "5 of each": [ham[:5], spam[:5]],
        "The last 200 of each": [ham[-200:], spam[-200:]],
    }.items():
        yield name, *through_milter(trained(folder, *commands), later)


def body_lines(raw):
    """Less the line breaks that Postfix puts into a line too long for SMTP."""
    return b"".join(on_the_wire(raw).partition(b"\r\n\r\n")[2].split())


def through_postfix(folder):
    messages = [read_file(entry.path) for entry in ENTRIES]
    with Daemon(trained(folder, EVEN)) as daemon, Postfix() as postfix:
        with postfix.start(daemon.milter).connect() as smtp:
            for number, raw in enumerate(messages):
                smtp.sendmail("sender@example.net", f"{number}@example.org", on_the_wire(raw))
        wait_for(lambda: len(postfix.sink.deliveries) >= len(messages), 600)
    arrived = {
        int(each.rcpt_tos[0].split("@")[0]): each.content for each in postfix.sink.deliveries
    }
    flags = Counter(
        str(email.message_from_bytes(raw).get_all("X-Spam-Flag")) for raw in arrived.values()
    )
    whole = sum(body_lines(raw) == body_lines(messages[number]) for number, raw in arrived.items())
    print(f"\nThrough Postfix: {len(messages)} sent, {len(postfix.sink.deliveries)} deliveries of")
    print(f"{len(arrived)} distinct messages, {whole} bodies unchanged, X-Spam-Flag: {dict(flags)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Trained on", "Spam caught", "Ham flagged", "Cost"], training_rows(Path(scratch))
        )
        through_postfix(Path(scratch))
