"""Who owns a host name, by the Public Suffix List that ships in its library."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

_LONGEST_HOST = 253
_NUMERIC_HOST = re.compile(r"[\d.]+|0x[\da-f.x]+|\[.*")
_NAMED_HOST = re.compile(r"(?<![\w.-])(?:[a-z0-9-]{1,63}\.)+[a-z]{2,24}(?![\w@-])")


@cache
def suffix_list() -> PublicSuffixList:
    return PublicSuffixList()


def is_numeric(host: str) -> bool:
    return _NUMERIC_HOST.fullmatch(host) is not None


def registered_domain(host: str) -> str:
    """example.co.uk for www.example.co.uk. An address or a bare word stands for itself."""
    return _registered_domain(host[-_LONGEST_HOST:].rstrip("."))


@lru_cache(maxsize=8192)
def _registered_domain(host: str) -> str:
    if host.count(".") < 2 or is_numeric(host):
        return host
    return suffix_list().privatesuffix(host) or host


def names_another_domain(text: str, host: str) -> bool:
    """Whether text that a reader sees names a domain, but not the one that owns `host`."""
    if "." not in text:
        return False
    named = {registered_domain(name) for name in _NAMED_HOST.findall(text.lower())}
    if not named or registered_domain(host) in named:
        return False
    return any(suffix_list().publicsuffix(name, accept_unknown=False) for name in named)
