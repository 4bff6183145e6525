"""Does every message get a verdict, and soon?

python benchmarks/robustness.py [corpora|mime|hostile]
"""

import json
import math
import resource
import sys
import tempfile
import time
from html import unescape
from itertools import takewhile
from pathlib import Path

from corpora import ARRIVAL, CORPORA, print_table, write_index

from genremilter.message import limits
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.replay.index import read_index
from rig import mta
from rig.hostile import HOSTILE
from rig.product import Daemon, Site


def corpora(site):
    lines = site.classify(CORPORA)  # Fails if anything reaches standard error.
    finite = sum(math.isfinite(line["score"]) for line in lines)
    limited = [
        line["path"]
        for line in lines
        if Path(line["path"]).is_file() and read_message(read_file(line["path"])).limits_passed
    ]
    print(f"\n{finite} finite scores for {len(lines)} messages and files; past a limit: {limited}")


def expected_text(parse):
    """What Stalwart's parse says that a client shows, with embedded messages in their place."""
    for number, part in enumerate(parse["parts"]):
        if "Message" in part["body"]:
            yield from expected_text(part["body"]["Message"])
        elif number in parse["html_body"] and (text := part["body"].get("Text")):
            yield text
        elif number in parse["html_body"] and (page := part["body"].get("Html")):
            yield unescape("".join(piece.rpartition(">")[2] for piece in page.split("<")))


def mime(site):
    files = sorted((CORPORA / "mime/stalwart").rglob("*.eml"))
    differing = []
    for file in files:
        theirs = "".join(
            "".join(expected_text(json.loads(file.with_suffix(".json").read_text()))).split()
        )
        ours = "".join(read_message(read_file(file)).text.split())
        if ours != theirs[: len(ours) if len(theirs) > limits.TEXT_WINDOW else None]:
            same = sum(takewhile(bool, map(str.__eq__, ours, theirs)))
            ours, theirs = ours[same:][:80], theirs[same:][:80]
            differing.append(f"{file.parent.name}/{file.name}: we read {ours!r}, not {theirs!r}")
    print(
        f"\nThe text agrees for {len(files) - len(differing)} of {len(files)}", *differing, sep="\n"
    )


def hostile(site):
    """Milliseconds from the last byte to the verdict, at best of two, in 1 GB a process."""

    def milliseconds(raw):
        with mta.Connection(daemon.milter) as connection:
            connection.begin(raw)
            time.sleep(
                min(len(raw) / 1e8, 0.1)
            )  # The packets before the last are not the verdict's time.
            started = time.perf_counter()
            assert connection.finish().added
            return 1000 * (time.perf_counter() - started)

    def row(name):
        # The two differ a little, or the second would find a huge tag in a cache.
        times = [
            min(milliseconds(HOSTILE[name](size + more)) for more in (0, 200)) for size in sizes
        ]
        return name, *(f"{each:.1f}" for each in times)

    sizes = (1500, 15_000, 50_000, 500_000, 50_000_000)
    site.configure('authserv_ids = ["mx"]')
    with Daemon(
        site, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    ) as daemon:
        print_table(["Message", *(f"{size:,} bytes" for size in sizes)], map(row, HOSTILE))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(scratch)
        site.run("train", "--index", write_index(site.folder / "index", read_index(ARRIVAL)[1::2]))
        for check in (corpora, mime, hostile):
            if check.__name__ in sys.argv or not sys.argv[1:]:
                check(site)
