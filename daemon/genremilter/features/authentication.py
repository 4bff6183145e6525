"""SPF, DKIM and DMARC results, as the site's own verifier wrote them (RFC 8601)."""

from collections.abc import Collection

from genremilter.features.domains import registered_domain
from genremilter.features.tokens import token
from genremilter.message.headers import unfold
from genremilter.message.patterns import lazy
from genremilter.message.reading import Message

# A sender chooses what stands in comments and quoted strings, semicolons included.
_ASIDE = lazy(r'"(?:[^"\\]|\\.)*"|\((?:[^()\\]|\\.|\((?:[^()\\]|\\.)*\))*\)')
_AUTHSERV_ID = lazy(r'(?:\([^()]*\)\s*)?"?([^\s";(]+)')
_RESULT = lazy(r"\s*(spf|dkim|dmarc)\s*=\s*([a-z]+)")
_DOMAIN = lazy(r"\b(?:smtp\.mailfrom|header\.(?:d|i|from))\s*=\s*(?:\S*@)?([\w.-]+)")
_MOST_FIELDS = 10


def authentication_tokens(message: Message, authserv_ids: Collection[str]) -> list[str]:
    """Each method's results come from the topmost trusted field that has any."""
    if not authserv_ids:
        return []
    tokens: dict[str, list[str]] = {}
    for raw in message.raw_fields.get(b"authentication-results", [])[:_MOST_FIELDS]:
        value = unfold(raw).lower()
        verifier = _AUTHSERV_ID().match(value)
        if not verifier or verifier[1] not in authserv_ids:
            continue
        settled = set(tokens)
        for clause in _ASIDE().sub("", value).split(";")[1:]:
            if (result := _RESULT().match(clause)) and result[1] not in settled:
                found = tokens.setdefault(result[1], [])
                found.append(token(result[1], result[2]))
                if result[2] == "pass" and (domain := _DOMAIN().search(clause)):
                    found.append(token(f"{result[1]}-domain", registered_domain(domain[1])))
    return [each for found in tokens.values() for each in found]
