"""The proxy's two neighbours, byte for byte: a client, and a next hop that does as it is told."""

import smtplib
import socketserver
import threading
from contextlib import suppress

from rig.postfix import on_the_wire


class _Dialogue(socketserver.StreamRequestHandler):
    """A recipient's name scripts its fate: `rcpt550@`, `data452@`, `end554@` or `hangup@`."""

    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            self._say(b"220 next hop")
            recipients = []
            for line in self.rfile:
                self.server.commands.append(line.removesuffix(b"\r\n"))
                verb = line[:4].upper()
                if verb in (b"EHLO", b"LHLO"):
                    self._lmtp = verb == b"LHLO"
                    self._say(*(b"250-" + word for word in self.server.extensions), b"250 HELP")
                elif verb == b"MAIL":
                    self._say(_scripted(line, b"mail") or b"250 sender")
                elif verb == b"RCPT":
                    refusal = _scripted(line, b"rcpt")
                    recipients += [] if refusal else [line]
                    self._say(refusal or b"250 recipient")
                elif verb == b"DATA" and not self._data(recipients):
                    return
                elif verb != b"DATA":
                    self._say(b"250 fine")

    def _data(self, recipients):
        refusal = _scripted(recipients[0], b"data")
        self._say(refusal or b"354 go on")
        if refusal:
            return True
        self.server.messages.append(b"".join(iter(self._data_line, b".\r\n")))
        self.server.may_answer.wait()
        for recipient in recipients if self._lmtp else recipients[:1]:
            if b"<hangup@" in recipient:
                return False
            self._say(_scripted(recipient, b"end") or b"250 queued as NEXT")
        return True

    def _data_line(self):
        if line := self.rfile.readline():
            return line
        raise ConnectionResetError

    def _say(self, *lines):
        self.wfile.write(b"".join(line + b"\r\n" for line in lines))


def _scripted(line, stage):
    code = line.partition(b"<" + stage)[2][:3]
    return code.isdigit() and b"%b-scripted\r\n%b at %b" % (code, code, stage)


class NextHop(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    block_on_close = False
    request_queue_size = 1024

    def __init__(self, port=0, extensions=(b"8BITMIME", b"SMTPUTF8", b"DSN", b"XFORWARD ADDR")):
        super().__init__(("127.0.0.1", port), _Dialogue)
        self.address = "{}:{}".format(*self.server_address)
        self.extensions = (b"next.example.org", *extensions)
        self.commands, self.messages = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Client(smtplib.LMTP):
    def __init__(self, proxy, greeting="ehlo", source="127.0.0.1"):
        family, _, address = proxy.partition(":")
        host, _, port = (address, "", 0) if family == "unix" else address.partition(":")
        super().__init__(host, int(port), "mx.example.org", (source, 0), timeout=30)
        self.ehlo_msg = greeting

    def say(self, line):
        self.send(line + b"\r\n")
        return self.getreply()

    def begin(self, *recipients):
        """Returns the code for each recipient."""
        self.ehlo_or_helo_if_needed()
        assert self.say(b"MAIL FROM:<sender@example.net>")[0] == 250
        return [self.rcpt(f"{name}@example.org")[0] for name in recipients or ["bob"]]

    def finish(self, wire):
        assert self.say(b"DATA")[0] == 354
        return self.say(wire + b".")

    def relay(self, raw, *recipients):
        self.begin(*recipients)
        return self.finish(on_the_wire(raw))
