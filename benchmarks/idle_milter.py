"""The floor: the native engine with nothing to do, or with `read`, only reading each message."""

import socket
import sys
from types import SimpleNamespace

from genremilter.message.reading import read_message
from genremilter.server.native import NativeEngine
from genremilter.server.session import Ruling


def screen(arrival):
    if "read" in sys.argv:
        read_message(arrival.raw)
    return Ruling()


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
listener.setblocking(False)
engine = NativeEngine(SimpleNamespace(screen=screen, counters=None), listener)
engine.start_accepting()
print(f"inet:127.0.0.1:{listener.getsockname()[1]}", flush=True)
while True:
    engine.serve(60)
