"""One report, and its near-copies through the milter: python benchmarks/near_copies.py

The model is trained on the corpus's first half. A user reports each spam of the second half that it
misses, by a Dovecot event in the spool. Five near-copies of it follow 2 s later.
"""

import email
import email.policy
import random
import re
import tempfile
import time

from corpora import SHUFFLED, print_table, write_index

from genremilter.message.mailboxes import read_file
from genremilter.replay.index import read_index
from rig.people import ANN, BOB, as_delivered, is_flagged, junk, send
from rig.product import Daemon, Site

_WORD_OUTSIDE_TAGS = re.compile(r"<[^>]*>|&\w+;|([A-Za-z]+)")


def near_copy(raw, chance, other_sender):
    def word():
        return "".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(3, 9)))

    def sometimes_changed(found):
        return word() if found[1] and chance.random() < 0.1 else found[0]

    message = email.message_from_bytes(raw)
    changes = {"Message-ID": f"<{word()}@{word()}.example>", "Subject": f"{word()} {word()}"}
    changes["Date"] = "Mon, 4 Jan 2027 10:00:00 +0000"
    if other_sender:
        changes["From"] = f"{word()}@{word()}.example"
    for name, value in changes.items():
        del message[name]
        message[name] = value
    for part in message.walk():
        if part.get_content_maintype() == "text":
            text = part.get_payload(decode=True).decode("latin-1")
            text = _WORD_OUTSIDE_TAGS.sub(sometimes_changed, text)
            del part["Content-Transfer-Encoding"]
            part.set_payload(text.encode("latin-1").decode("ascii", "surrogateescape"))
    return message.as_bytes(policy=email.policy.compat32.clone(max_line_length=None))


def rows(site):
    entries, chance = read_index(SHUFFLED), random.Random(1)
    half = len(entries) // 2
    site.configure('spool = "spool"')
    site.run("train", "--index", write_index(site.folder / "index", entries[:half]))
    ham, spam = ([read_file(e.path) for e in entries[half:] if e.spam == s] for s in (False, True))
    with Daemon(site) as daemon:

        def ham_flagged():
            return [sum(is_flagged(daemon, raw, to=[user]) for raw in ham) for user in (ANN, BOB)]

        before = ham_flagged()
        answers = [(raw, send(daemon, raw)) for raw in spam]
        missed = [(raw, answer) for raw, answer in answers if answer.added["X-Spam-Flag"] == "NO"]
        time.sleep(1)
        stopped = []
        for start in range(0, len(missed), 20):
            batch = missed[start : start + 20]
            for raw, answer in batch:
                junk(site, as_delivered(raw, answer))
            time.sleep(2)
            for other_sender, raw in ((n > 1, raw) for raw, _ in batch for n in range(5)):
                copy, client = (
                    near_copy(raw, chance, other_sender),
                    f"10.{start % 250}.{len(stopped) % 250}.1",
                )
                stopped.append([is_flagged(daemon, copy, [user], client) for user in (ANN, BOB)])
        after = ham_flagged()
    yield (
        f"Near-copies of {len(missed)} missed spams stopped",
        *(f"{sum(column) / len(stopped):.1%}" for column in zip(*stopped, strict=True)),
    )
    yield f"Ham flagged of {len(ham)}, before the reports", *before
    yield "The same, after them", *after


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["", "For the user who reported", "For another"], rows(Site(scratch)))
