"""The one form of a message that is the same in the milter and in a mailbox file.

MTAs, delivery agents, mail clients and other filters all add fields, and some of those give the
label away. No list of them can be complete, so we keep only fields that a sender writes.
"""

import re

from genremilter.message.patterns import lazy

# Left out although senders write them: Date (an MTA adds a missing one), Bcc (an MTA drops it),
# Content-Transfer-Encoding (an MTA recodes bodies) and Received (in a file, nothing reliably
# tells this site's hops from the sender's).
SENDER_FIELDS = (
    *("from", "sender", "reply-to", "to", "cc", "subject", "organization", "errors-to"),
    *("message-id", "in-reply-to", "references", "thread-index", "thread-topic"),
    *("mime-version", "content-type", "content-disposition", "content-language", "content-class"),
    *("x-mailer", "user-agent", "x-mimeole", "x-accept-language", "accept-language"),
    *("x-priority", "x-msmail-priority", "importance", "disposition-notification-to"),
    *("list-id", "list-post", "list-help", "list-archive", "list-subscribe", "list-unsubscribe"),
    *("list-unsubscribe-post", "mailing-list", "x-mailing-list", "x-beenthere"),
    *("x-mailman-version", "mail-followup-to", "precedence", "feedback-id"),
    *("auto-submitted", "x-auto-response-suppress", "x-failed-recipients"),
)

# What Postfix and Sendmail make up for a message without an id: the time and the queue id.
_MTA_MESSAGE_ID = re.compile(r"<(\d{12}|\d{14})\.[0-9A-Za-z]{6,20}@|<4[0-9A-Za-z]{9,16}z\w+@")
_FILTER_TAG = re.compile(
    r"(?:[\[({*]+ ?(?:possible |suspected )?spam\b[^\])}*]{0,12}[\])}*]+ ?)+", re.I
)

# Postfix breaks a long line after 998 bytes. Sendmail does with a "!", after as many as the mailer
# allows: 989 for most, 2,039 for a relay.
SHORTEST_BROKEN_LINE = 989
_BROKEN_LENGTHS = (989, 990, 998)
_POSTFIX_BREAK = lazy(rb"\n (?<=^.{998}\n )", re.M)
_SENDMAIL_BREAK = lazy(rb"!\n(?:(?<=.{988}!\n) |(?<=^.{988}!\n)|(?<=^.{989}!\n))", re.M)
_MBOX_QUOTE = lazy(rb"^>+(?=From )", re.M)


def without_filter_tag(subject: str) -> str:
    tag = _FILTER_TAG.match(subject)
    return subject[tag.end() :] if tag else subject


def is_made_up_by_mta(message_id: str) -> bool:
    return _MTA_MESSAGE_ID.match(message_id) is not None


def rejoin_lines(data: bytes) -> bytes:
    # Striding from line end to line end shows that most bodies have no line of such a length.
    start, last_start = 0, len(data) - SHORTEST_BROKEN_LINE
    while start < last_start:
        end = data.rfind(b"\n", start, start + SHORTEST_BROKEN_LINE)
        if end < 0:
            end = data.find(b"\n", start)
            if end < 0:
                break
            if end - start in _BROKEN_LENGTHS or data.startswith(b"!\n ", end - 1):
                return _SENDMAIL_BREAK().sub(b"", _POSTFIX_BREAK().sub(b"", data))
        start = end + 1
    return data


def unquote_from_lines(text: bytes) -> bytes:
    """Drop what an mbox puts before "From ". Its dialects disagree, so drop every ">"."""
    return _MBOX_QUOTE().sub(b"", text) if b">From " in text else text
