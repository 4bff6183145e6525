"""Connect and log in. TLS is always verified, and no error text holds the password."""

import imaplib
import re
import ssl
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from genremilter.accounts import Account
from genremilter.errors import Problem

FAILURES = (Problem, OSError, imaplib.IMAP4.error, UnicodeError)
"""What a server, the network or the settings can cause. `explain` words them."""

_TIMEOUT_SECONDS = 60


def connect(account: Account) -> IMAPClient:
    password = _read_password(account.password_file)
    client = IMAPClient(
        account.host,
        account.port,
        ssl=account.implicit_tls,
        ssl_context=_tls_context(account.ca_file) if account.implicit_tls else None,
        timeout=_TIMEOUT_SECONDS,
    )
    protocol_of(client).debug = 0  # IMAPClient traces every line, the encoded password included.
    client.normalise_times = False  # Local times are ambiguous for an hour each autumn.
    try:
        if not account.implicit_tls:
            _start_tls(client, account)
        _log_in(client, account.login, password)
    except BaseException:
        disconnect(client)
        raise
    return client


def disconnect(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


def protocol_of(client: IMAPClient) -> imaplib.IMAP4:
    """The layer below, for what IMAPClient has no method."""
    protocol: imaplib.IMAP4 = client._imap
    return protocol


def explain(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the server's certificate is not trusted: {error.verify_message}"
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return ascii(text)[1:-1] if not text.isprintable() else text


def _read_password(file: Path) -> str:
    try:
        password = file.read_text("utf-8-sig").strip("\n")
    except OSError as error:
        raise Problem(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Problem(f"{file}: not UTF-8 text; save it as UTF-8") from None
    if not password or "\n" in password or "\0" in password:
        raise Problem(f"{file}: expected the password, on one line")
    return password


@cache  # Each context holds its own copy of every authority's certificate.
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise Problem(f"{ca_file}: expected certificates in PEM form") from None
    except OSError as error:
        raise Problem(f"{ca_file}: {error.strerror}") from None


def _start_tls(client: IMAPClient, account: Account) -> None:
    # A local server's certificate is seldom made out to 127.0.0.1, so there TLS is on request.
    if _is_loopback(account.host) and not account.ca_file:
        return
    if not client.has_capability("STARTTLS"):
        raise Problem("the server offers no STARTTLS, so the password was not sent")
    client.starttls(_tls_context(account.ca_file))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _log_in(client: IMAPClient, login: str, password: str) -> None:
    try:
        if client.has_capability("AUTH=PLAIN"):  # Unlike LOGIN, it carries any character.
            client.plain_login(login, password)
        elif (login + password).isascii():
            client.login(login, password)
        else:
            raise Problem("the server offers no AUTH=PLAIN, which a non-ASCII login needs")
    except LoginError as error:
        # A server may quote the command that it refuses, so only its RFC 5530 code is repeated.
        if code := re.search(r"\[(UNAVAILABLE|LIMIT|INUSE|EXPIRED|PRIVACYREQUIRED)\]", str(error)):
            raise Problem(f"login refused: the server says {code[1]}") from None
        raise Problem("login refused: check the user name and the password") from None
