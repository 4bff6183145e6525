"""Who owns a host name, by the Public Suffix List that ships in its library.

The library's own loader takes as long as importing numpy, so the rules are read here.
"""

import re
from functools import cache, lru_cache
from pathlib import Path

from genremilter.message.patterns import lazy

_LONGEST_HOST = 253
_NUMERIC_HOST = re.compile(r"[\d.]+|0x[\da-f.x]+|\[.*")
_NAMED_HOST = lazy(r"(?<![\w.-])(?:[a-z0-9-]{1,63}\.)+[a-z]{2,24}(?![\w@-])")
_COMMENT = re.compile(rb"//.*")
_MOST_LABELS = 10  # More than any rule has.


@cache
def suffix_list() -> frozenset[bytes]:
    """Its rules, in UTF-8 (https://publicsuffix.org/list/)."""
    from publicsuffixlist import PSLFILE

    return frozenset(_COMMENT.sub(b"", Path(PSLFILE).read_bytes()).split())


@cache
def _with_punycode() -> frozenset[bytes]:
    rules = suffix_list()
    return rules | {rule.decode().encode("idna") for rule in rules if not rule.isascii()}


def _public_labels(labels: list[str]) -> int:
    """How many of a host's last labels are a listed suffix."""
    suffix = ".".join(labels[-_MOST_LABELS:]).encode(errors="surrogatepass")
    rules = _with_punycode() if b"xn--" in suffix else suffix_list()
    for count in range(min(len(labels), _MOST_LABELS), 0, -1):
        if b"!" + suffix in rules:
            return count - 1
        if b"*." + suffix in rules:
            return count + 1
        if suffix in rules:
            return count
        suffix = suffix.partition(b".")[2]
    return 0


def is_numeric(host: str) -> bool:
    return _NUMERIC_HOST.fullmatch(host) is not None


def registered_domain(host: str) -> str:
    """example.co.uk for www.example.co.uk. An address or a bare word stands for itself."""
    return _registered_domain(host[-_LONGEST_HOST:].rstrip("."))


@lru_cache(maxsize=1024)
def _registered_domain(host: str) -> str:
    if host.count(".") < 2 or is_numeric(host):
        return host
    labels = host.lower().split(".")
    public = _public_labels(labels) or 1
    return host if "" in labels or public >= len(labels) else ".".join(labels[-public - 1 :])


def names_another_domain(text: str, host: str) -> bool:
    """Whether text that a reader sees names a domain, but not the one that owns `host`."""
    if "." not in text:
        return False
    named = {registered_domain(name) for name in _NAMED_HOST().findall(text.lower())}
    if not named or registered_domain(host) in named:
        return False
    return any(_public_labels(name.split(".")) for name in named if not name.startswith("."))
