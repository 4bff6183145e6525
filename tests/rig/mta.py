"""The MTA's side of the milter protocol, for what a real Postfix cannot be made to do."""

import re
import socket
import struct
from typing import NamedTuple


def packet(command, *strings, data=b""):
    data += b"".join(string + b"\0" for string in strings)
    return struct.pack("!I", len(data) + 1) + command + data


def negotiation(version=6, actions=0x1FF, steps=0x1FFFFF):
    return packet(b"O", data=struct.pack("!III", version, actions, steps))


def greeting(client="192.0.2.1", helo=b"client.example.net", name=b"client.example.net"):
    peer = name + b"\x004\x9c\x40" + client.encode()
    return packet(b"C", peer) + packet(b"H", helo)


def transaction(raw, queue_id=b"Q1", login=None):
    """Every packet of a message but the last, which is END."""
    header, _, body = raw.partition(b"\n\n")
    packets = [packet(b"D", b"{auth_authen}", login, data=b"M")] if login else []
    packets += [packet(b"M", b"<sender@example.net>"), packet(b"R", b"<bob@example.org>")]
    for field in re.split(rb"\n(?![ \t])", header):
        name, _, value = field.partition(b":")
        packets.append(packet(b"L", name, value.removeprefix(b" ")))
    body = body.replace(b"\n", b"\r\n")
    packets += [packet(b"B", data=body[at : at + 65535]) for at in range(0, len(body), 65535)]
    return b"".join([*packets, packet(b"D", b"i", queue_id, data=b"E")])


END = packet(b"E")


class Answer(NamedTuple):
    final: bytes
    added: dict
    removed: list
    quarantined: bool

    @property
    def score(self):
        return float(re.search(r"score=(\S+)", self.added["X-Spam-Status"])[1])


def read_packet(stream):
    data = stream.read(int.from_bytes(stream.read(4)))
    assert data, "the milter closed the connection"
    return data[:1], data[1:]


def read_answer(stream):
    added, removed, quarantined = {}, [], False
    while True:
        code, data = read_packet(stream)
        if code == b"h":
            name, value, _ = data.decode().split("\0")
            added[name] = value
        elif code == b"m":
            removed.append((data[4:].rstrip(b"\0").decode(), int.from_bytes(data[:4])))
        elif code == b"q":
            quarantined = True
        else:
            return Answer(code, added, removed, quarantined)


class Connection:
    def __init__(self, milter, client="192.0.2.1", **names):
        family, _, address = milter.partition(":")
        if family == "unix":
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address)
        else:
            self.socket = socket.create_connection(address.split(":"))
        self.socket.settimeout(30)
        self.stream = self.socket.makefile("rb")
        self.socket.sendall(negotiation() + greeting(client, **names))
        assert read_packet(self.stream)[0] == b"O"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def begin(self, raw, **envelope):
        self.socket.sendall(transaction(raw, **envelope))

    def finish(self):
        self.socket.sendall(END)
        return read_answer(self.stream)


def scan(milter, raw, client="192.0.2.1", **envelope):
    with Connection(milter, client) as connection:
        connection.socket.sendall(transaction(raw, **envelope) + END)
        return read_answer(connection.stream)
