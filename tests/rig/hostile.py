"""Messages built to cost a reader time or memory. Each takes a rough size in bytes."""

from rig import mail


def _repeat(piece, size):
    return piece * (size // len(piece))


def _numbered(pattern, size):
    return "".join(pattern.format(number) for number in range(size // len(pattern.format(1000))))


def _header(name, value):
    return f"{name}: {value}\n".encode() + mail.message()


def _encoded(body, encoding):
    return mail.message(body, header=f"Content-Transfer-Encoding: {encoding}\n")


HOSTILE = {
    "nested multiparts": lambda size: _numbered(
        "Content-Type: multipart/mixed; boundary=b{0}\n\n--b{0}\n", size
    ).encode(),
    "nested messages": lambda size: _repeat(b"Content-Type: message/rfc822\n\n", size),
    "many parts": lambda size: mail.multipart(*["\nx"] * (size // 7)),
    "many HTML parts": lambda size: mail.multipart(
        *["Content-Type: text/html\n\n<style>p{color:red}</style>" + "<p>x" * 300] * (size // 1250)
    ),
    "near boundaries": lambda size: mail.multipart("\n" + _repeat("--bx\n", size)),
    "many fields": lambda size: _numbered("X-{}: x\n", size).encode() + mail.message(),
    "folded field": lambda size: _header("To", _repeat("a@b,\n ", size)),
    "open encoded words": lambda size: _header("Subject", _repeat("=?a ", size)),
    "encoded words": lambda size: _header("Subject", _repeat("=?a?q?b?= =?c?b?ZA?=", size)),
    "open quotes": lambda size: _header("Content-Type", "text/plain" + _repeat('; a="\\', size)),
    "blank parameters": lambda size: _header("Content-Type", "text/plain;a" + " " * size + "b"),
    "open comments": lambda size: _header("Authentication-Results", "mx;" + _repeat('(\\("', size)),
    "padded base64": lambda size: _encoded(_repeat("YQ==", size), "base64"),
    "soft breaks": lambda size: _encoded(_repeat("= \n", size), "quoted-printable"),
    "blank lines": lambda size: mail.message(_repeat("\n ", size) + "x"),
    "quoted lines": lambda size: mail.message(_repeat(">", size) + "\n>From x"),
    "spaced letters": lambda size: mail.message(_repeat("a b c d ", size)),
    "invisible letters": lambda size: mail.message(_repeat("a\u200b", size // 2)),
    "look-alikes": lambda size: mail.message(_repeat("рa ", size)),
    "combining marks": lambda size: mail.message("a" + _repeat("\u0301\u0316", size // 2)),
    "paragraphs": lambda size: mail.html(_repeat("<p>x", size)),
    "empty paragraphs": lambda size: mail.html(_repeat("<p>", size)),
    "nested tags": lambda size: mail.html(_repeat("<b>", size)),
    "nested tables": lambda size: mail.html(_repeat("<table><td>", size)),
    "stray end tags": lambda size: mail.html("<span>" + "<div>" * 500 + _repeat("</span>", size)),
    "reopened tags": lambda size: mail.html(
        "<p>" + _numbered("<b id={}>", 4000) + _repeat("<p>x", size)
    ),
    "distinct styles": lambda size: mail.html(_numbered("<p style='color:#{:06}'>", size)),
    "distinct tags": lambda size: mail.html(_numbered("<t{}>", size)),
    "many attributes": lambda size: mail.html("<a " + _numbered("a{} ", size) + ">"),
    "long style": lambda size: mail.html("<p style='" + _numbered("a{}:b;", size) + "'>x"),
    "nested colours": lambda size: mail.html(
        _numbered("<p style='color:" + "(" * 90 + "{}'>", size)
    ),
    "many rules": lambda size: mail.html(
        f"<style>{_numbered('.a{0} p,.b{0}{{color:red}}', size // 2)}</style>"
        + _numbered("<div class='a{0} b{0}'><p>x", size // 2)
    ),
    "open media rules": lambda size: mail.html("<style>" + _repeat("@media all{a{b}", size)),
    "many sheets": lambda size: mail.html(_repeat("<style>a{}</style>", size)),
    "many links": lambda size: mail.html(_numbered("<a href=//{}.a.example>a.b.com", size)),
    "entities": lambda size: mail.html(_repeat("&#0000", size)),
}
