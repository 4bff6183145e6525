"""Made-up mail. Ham and spam differ in their words and senders, and share the rest."""

import random

COMMON = "the and you for with this that have from will are your about our can not more".split()
WORDS = {
    "ham": """meeting agenda minutes patch review branch compile lunch garden school rehearsal
        draft chapter budget figures train ticket cousin birthday recipe notes library thesis
        kernel commit deadline weekend photos choir allotment""".split(),
    "spam": """pills discount casino jackpot winner bonus cheap replica watches loan approved
        guaranteed enlarge miracle bitcoin profit exclusive offer prize pharmacy unsubscribe
        lottery million singles investment slimming coupon bargain""".split(),
}


def message(body="Hello there.", subject="A note", kind="text/plain; charset=utf-8", header=""):
    """One message. `header` holds further fields, each ending in a newline."""
    head = f"From: Ann <ann@example.net>\nTo: bob@example.org\nSubject: {subject}\n{header}"
    head += f"MIME-Version: 1.0\nContent-Type: {kind}\n\n"
    return head.encode() + (body if isinstance(body, bytes) else body.encode() + b"\n")


def html(markup, **fields):
    return message(markup, kind="text/html; charset=utf-8", **fields)


def multipart(*parts, subtype="mixed", boundary="b", closed=True):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts) + f"--{boundary}--" * closed
    return message(body, kind=f'multipart/{subtype}; boundary="{boundary}"')


def sample(label, number):
    """The same label and number always give the same message."""
    chance = random.Random(f"{label}{number}")
    words = WORDS[label]

    def line(length):
        return " ".join(chance.choice(chance.choice([words, COMMON])) for _ in range(length))

    name, domain = chance.choice(words), f"{chance.choice(words)}.example"
    body = "\n".join(line(10) for _ in range(chance.randint(4, 12)))
    return (
        f"From: {name.title()} <{name}@{domain}>\nTo: bob@example.org\nSubject: {line(5)}\n"
        f"Date: Mon, 4 Jan 2027 10:00:00 +0000\nMessage-ID: <{chance.getrandbits(60):x}@{domain}>\n"
        f"MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n\n{body}\n"
    ).encode()


def write_folder(folder, label, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (folder / f"{label}-{number:05}.eml").write_bytes(sample(label, number))
    return folder


def write_index(folder, count):
    """An index of ham and spam in turn."""
    lines = []
    for number in range(count):
        label = ("ham", "spam")[number % 2]
        write_folder(folder / "mail", label, [number])
        lines.append(f"{label} mail/{label}-{number:05}.eml\n")
    (folder / "index").write_text("".join(lines))
    return folder / "index"
