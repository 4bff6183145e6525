"""Where a message's links and images lead. Nothing is ever fetched."""

import re
from functools import lru_cache
from urllib.parse import unquote

from genremilter.features.domains import is_numeric, names_another_domain, registered_domain
from genremilter.features.tokens import token
from genremilter.message.reading import Message

# A browser takes the host from after the last "@", and reads a backslash as a slash.
_URL = re.compile(r"\s*(?:[a-z]+:)?[/\\]{2,}([^/\\?#]*@)?(\[[^]]*\]|[^\s/\\?#:,;)\]']*)")
_LONGEST_URL = 1000
_LONGEST_HOST = 253
_URL_WINDOW = 60
_URLS_SHOWN = 8


@lru_cache(maxsize=1024)
def _read_host(written: str) -> tuple[str, str, bool]:
    """The host, the token for its owner, and whether it is a bare address."""
    host = unquote(written)
    return host, token("link", registered_domain(host)), is_numeric(host)


def link_regions(message: Message, signs: set[str]) -> dict[str, str]:
    """The `links` and `hosts` regions. What is odd about the links is added to `signs`."""
    hosts: dict[str, None] = {}
    urls: dict[str, None] = {}
    for link in message.links:
        url = link.url[:_LONGEST_URL].lower()
        if not (parsed := _URL.match(url)):
            continue
        host, owner, numeric = _read_host(parsed[2][-_LONGEST_HOST:])
        hosts[owner] = None
        if len(urls) < _URLS_SHOWN:
            urls["".join(url[parsed.start(2) :][:_URL_WINDOW].split())] = None
        if parsed[1]:
            signs.add("link-with-user")
        if numeric:
            signs.add("link-to-address")
        if link.text and names_another_domain(link.text[:_LONGEST_URL], host):
            signs.add("link-names-another-domain")
    for source in message.images[:_URLS_SHOWN]:
        if parsed := _URL.match(source[:_LONGEST_URL].lower()):
            hosts[token("image", registered_domain(parsed[2]))] = None
    return {"links": " ".join(urls), "hosts": " ".join(hosts)}
