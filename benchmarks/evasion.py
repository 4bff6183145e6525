"""How much caught spam stays caught in disguise: python benchmarks/evasion.py [--no-peers]

Each filter trains on the corpus's even lines. The text of each spam on the odd lines is set as
plain HTML under its own header; of those that a filter catches so, the table gives the share that
it still catches in each disguise. The peers need root, rspamd, redis-server and bogofilter.
"""

import base64
import random
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from corpora import ARRIVAL, print_table, write_index
from peers import Bogofilter, Rspamd, isolate

from disguises import DISGUISES, undisguised
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.replay.index import read_index
from rig.product import Site

SPAMS = 300
ENTRIES = read_index(ARRIVAL)
TRAINING, TESTING = ENTRIES[1::2], ENTRIES[0::2]
_MIME_FIELD = re.compile(rb"^(?:content-[\w-]+|mime-version):.*\n(?:[ \t].*\n)*", re.I | re.M)


def write_disguised(folder, disguise, spams, hams):
    """`disguise` None gives the undisguised HTML a plain alternative that is ham."""
    paths = []
    for number, (raw, ham) in enumerate(zip(spams, hams, strict=True)):
        header = _MIME_FIELD.sub(b"", raw.partition(b"\n\n")[0] + b"\n") + b"MIME-Version: 1.0\n"
        page = f"<html><body>{(disguise or undisguised)(read_message(raw).text, ham)}</body></html>"
        body = b"Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: base64\n\n"
        body += base64.encodebytes(page.encode())
        if disguise is None:
            plain = f"Content-Type: text/plain; charset=utf-8\n\n{ham}\n".encode()
            body = b"Content-Type: multipart/alternative; boundary=b\n\n--b\n%b--b\n%b--b--\n" % (
                plain,
                body,
            )
        paths.append(folder / f"{number}.eml")
        paths[-1].write_bytes(header + body)
    return paths


def filters(folder, stack, with_peers):
    """For each filter, a function from paths to whether each is flagged."""
    site = Site(folder / "site")
    site.run("train", "--index", write_index(folder / "index", TRAINING))
    yield "genremilter", lambda paths: [line["verdict"] == "spam" for line in site.classify(*paths)]
    if with_peers:
        peers = {"bogofilter": Bogofilter(folder), "rspamd": Rspamd(folder, stack, True, True)}
        for name, peer in peers.items():
            for entry in TRAINING:
                peer.train(Path(entry.path), ("ham", "spam")[entry.spam])
            yield name, lambda paths, peer=peer: [peer.score(path)[1] for path in paths]


def rows(folder, judges):
    chance = random.Random(1)
    spams = [
        read_file(entry.path) for entry in chance.sample([e for e in TESTING if e.spam], SPAMS)
    ]
    texts = [read_message(read_file(entry.path)).text for entry in TESTING if not entry.spam]
    hams = [" ".join(chance.sample(texts, 3)) for _ in spams]
    paths = write_disguised(folder, undisguised, spams, hams)
    caught = [judge(paths) for judge in judges]
    yield f"Caught undisguised, of {SPAMS}", *map(sum, caught)
    for name, disguise in {**DISGUISES, "Ham as the plain alternative": None}.items():
        paths = write_disguised(folder, disguise, spams, hams)
        kept = (
            sum(map(min, before, judge(paths))) / sum(before)
            for before, judge in zip(caught, judges, strict=True)
        )
        yield name, *(f"{share:.0%}" for share in kept)


if __name__ == "__main__":
    with_peers = "--no-peers" not in sys.argv
    if with_peers:
        isolate()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        judges = dict(filters(Path(scratch), servers, with_peers))
        print_table(["Disguise", *judges], rows(Path(scratch), judges.values()))
