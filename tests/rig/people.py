"""Mail between named people, and what becomes of it in a running daemon."""

import random
import re
import time

from rig import mail, mta
from rig.product import wait_for

ANN, BOB, CAT = (f"{name}@example.org" for name in ("ann", "bob", "cat"))
HOME, ELSEWHERE = "192.0.2.1", "203.0.113.9"


def letter(sender, seed, words=(), header=""):
    """A message in made-up words of its own, among which `words` are strewn."""
    chance = random.Random(seed)
    own = ["".join(chance.choices("bcdfgklmnprstvz", k=3)) + "ola" for _ in range(90)]
    body = [*own, *words]
    chance.shuffle(body)
    head = f"From: {sender}\nSubject: {' '.join(own[:3])}\nMessage-ID: <{seed}@example.net>\n"
    return f"{head}{header}\n{' '.join(body)}\n".encode()


def harmless(sender, seed, header=""):
    return letter(sender, seed, mail.WORDS["ham"], header)


def spammy(sender, seed, header=""):
    raw = mail.sample("spam", 2000 + seed)
    return re.sub(rb"From: .*\n", f"From: {sender}\n{header}".encode(), raw, count=1)


def near_copy(raw, seed, sender=None):
    """With another id and subject, and a tenth of the words changed."""
    chance = random.Random(seed)
    head, _, body = raw.decode().partition("\n\n")
    head = re.sub(r"Subject: .*", f"Subject: about item {seed}", head)
    head = re.sub(r"Message-ID: .*", f"Message-ID: <copy{seed}@example.net>", head)
    head = re.sub(r"From: .*", f"From: {sender}", head) if sender else head
    words = body.split()
    for place in chance.sample(range(len(words)), len(words) // 10):
        words[place] = f"other{chance.randrange(10**6)}"
    return f"{head}\n\n{' '.join(words)}\n".encode()


def signed_by(domain, verifier="mx.example.org"):
    return f"Authentication-Results: {verifier}; dkim=pass header.d={domain}\n"


def send(daemon, raw, to=(ANN,), client=HOME, sender="sender@example.net", login=None):
    """The milter's answer."""
    envelope = [mta.packet(b"D", b"{auth_authen}", login.encode(), data=b"M")] if login else []
    envelope += [mta.packet(b"M", f"<{sender}>".encode())]
    envelope += [mta.packet(b"R", f"<{address}>".encode()) for address in to]
    packets = mta.transaction(raw)
    content = packets[packets.index(b"<bob@example.org>\0") + len(b"<bob@example.org>\0") :]
    with mta.Connection(daemon.milter, client) as connection:
        connection.socket.sendall(b"".join(envelope) + content)
        return connection.finish()


def is_flagged(*arguments, **envelope):
    return send(*arguments, **envelope).added["X-Spam-Flag"] == "YES"


def as_delivered(raw, answer):
    return "".join(f"{name}: {value}\n" for name, value in answer.added.items()).encode() + raw


def junk(site, raw, user=ANN):
    """As the Dovecot plugin reports a move to Junk, to the spool beside the site's settings."""
    spool, name = site.folder / "spool", f"event-{time.monotonic_ns()}"
    wait_for((spool / "events").is_dir)
    fields = ("genremilter-1", user, "COPY", "Junk", "", "INBOX", "", "", "")
    (site.folder / name).write_bytes("".join(f"{field}\0" for field in fields).encode() + raw)
    (site.folder / name).rename(spool / "events" / name)
