"""Every limit on reading a message. Past one, the rest is skipped and the fact is a feature."""

# Above Postfix's default message_size_limit. Text comes before attachments in larger mail.
MESSAGE_BYTES = 10 * 1024 * 1024
# That is counted with LF line ends. This leaves room for the CR of lines of 8 bytes.
RAW_BYTES = MESSAGE_BYTES + MESSAGE_BYTES // 8

# Mail that has crossed Microsoft 365 has about 100 fields in 30 KB.
HEADER_BYTES = 256 * 1024
HEADER_FIELDS = 1000

# Of a field that we read. Long recipient lists and threads stay well below it.
FIELD_BYTES = 16 * 1024

# A digest of a busy list has about 100 parts, and a forward of a forward about 8 levels.
PARTS = 500
NESTING = 30

# Lines that start with "--", each of which may be a boundary.
DASH_LINES = 50_000

# Decoded HTML, and again decoded plain text. Gmail clips a message at about 100 KB.
TEXT_BYTES = 1024 * 1024

# Tags and runs of text, and the elements among them. Real markup of TEXT_BYTES has about 40,000.
MARKUP_TOKENS = 152_000
ELEMENTS = 88_000

# Open elements. Browsers too flatten what lies deeper, but a change of look still counts.
ELEMENT_DEPTH = 512

# Distinct combinations of a styled element and its context. An elaborate template has 300.
STYLES = 2000

# Style sheets, and their rules that bear on what is seen: in all, and for one tag, class or id.
STYLE_SHEETS = 500
STYLE_SHEET_LENGTH = 128 * 1024
STYLE_RULES = 1500
STYLE_RULES_PER_KEY = 16

# The windows below bound the features, not the reading, so ordinary mail goes past them.
# They count characters that a reader would see, or for links, distinct addresses.
TEXT_WINDOW = 2000
HIDDEN_WINDOW = 500
MARKUP_WINDOW = 500
FIELD_WINDOW = 200
LINK_WINDOW = 40
