"""Some regions are lists of facts, each one word long, rather than running text."""

_LONGEST_VALUE = 80


def token(kind: str, value: str) -> str:
    """A fact that holds text from the mail, which must not spell a second fact."""
    return f"{kind}:{'_'.join(value[:_LONGEST_VALUE].split())}"
