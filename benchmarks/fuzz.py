"""Coverage-guided fuzzing: python benchmarks/fuzz.py messages|milter [libFuzzer's options]

It needs atheris. An input that raises, or takes over two seconds, is saved in the current folder.
"""

import math
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from corpora import CORPORA

with atheris.instrument_imports(include=["genremilter"]):
    from genremilter.features.regions import extract_regions, with_opening
    from genremilter.message.reading import read_message
    from genremilter.model.arrays import Arrays
    from genremilter.scoring import Model, shipped_router
    from genremilter.server.origin import behind_relays
    from genremilter.server.protocol import MilterConnection, ProtocolError
    from genremilter.server.session import Ruling
    from genremilter.settings import Settings
    from genremilter.store.records import pack

from rig import mail, mta
from rig.hostile import HOSTILE

MODEL, SETTINGS = Model(shipped_router(), Arrays()), Settings()
STYLED = (
    "<style>.a p,#b{color:hsl(1,2%,3%);font:1em/2 x}@media all{i{opacity:.1}}</style>"
    "<body text=red><td bgcolor=#fff class=a>"
    "<p style='background:rgba(1,2,3,.5) url(a);left:-1e3px;position:fixed;"
    "overflow:hidden;height:0'><a href='http://u@a.b.co.uk/'>b.com</a><font size=1>a b c d 𝐚р\u200b"
)


def score(raw, envelope=None):
    message = read_message(raw)
    regions = with_opening(extract_regions(message, envelope, ["mx"]), message)
    assert pack(regions) and message.digest()
    assert math.isfinite(MODEL.judge(MODEL.encoder.encode(regions), SETTINGS.policy)[0].score)


def converse(data):
    def screen(arrival):
        received = read_message(arrival.raw).raw_fields.get(b"received", [])
        score(arrival.raw, behind_relays(arrival.envelope, received, SETTINGS.internal_networks))
        return Ruling(fields=(("X-Spam-Flag", "NO"),))

    def replies(size):
        connection = MilterConnection(screen)
        with suppress(ProtocolError):
            return b"".join(
                connection.receive(data[at : at + size]) for at in range(0, len(data), size)
            )
        return None

    assert replies(len(data) + 1) == replies(7)


if __name__ == "__main__":
    target = {"messages": score, "milter": converse}[sys.argv.pop(1)]
    seeds = [mail.html(STYLED), *(build(200) for build in HOSTILE.values())]
    if target is score:
        seeds += [file.read_bytes() for file in (CORPORA / "mime").rglob("*.eml")]
    else:
        hop = b"Received: from a (b [192.0.2.1]) by c\nX-Spam-Flag: NO\n"
        opening = mta.negotiation() + mta.greeting("127.0.0.1")
        seeds = [opening + mta.transaction(hop + raw, login=b"a") + mta.END for raw in seeds[:3]]
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_bytes(seed)
        atheris.Setup(
            [*sys.argv, "-max_len=4096", "-timeout=2", "-max_total_time=600", folder], target
        )
        atheris.Fuzz()
