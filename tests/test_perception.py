"""`text` is what a reader sees, and `hidden` is what they do not."""

import pytest

from genremilter.message.cache import Cache
from genremilter.message.reading import read_message
from rig import mail


def read(markup):
    return read_message(mail.html(markup))


class TestKochanskiAppendixA:
    """Each of his examples, with the same technique in other words."""

    def test_simple_markup(self):
        message = read(
            "<a\nhref=http://192.0.2.33/offers/><b>Roof Repairs,\nGutters, and More!</b></a></font>"
            "<font face=Verdana, Arial size=2><br>\n<br>It is <font color=#000000><b>100% FREE</b>"
            "</font>\nto ask.<br>"
        )
        assert message.text == "Roof Repairs, Gutters, and More! It is 100% FREE to ask."
        assert not message.tricks

    def test_plain_letter_with_a_filters_headers(self):
        letter = "Allow me to propose a business\nrelationship with you."
        message = read_message(mail.message(letter, header="X-Spam-Rating: 3\nPrecedence: bulk\n"))
        assert message.text == "Allow me to propose a business relationship with you."
        assert "precedence" in message.fields and "x-spam-rating" not in message.fields

    def test_spaced_letters(self):
        message = read(
            '<td bgcolor=#006666>&nbsp;&nbsp;</td><td><blockquote><div align="center"><strong>'
            '<font size="4">F\n      a s t C a s h</font><br>\n'
            '      <font size="2">  T h e L o w e s t&nbsp; p r i c e s E\n      V E R !!!</font>'
        )
        assert message.text == "Fast Cash The Lowest prices EVER !!!"
        assert message.tricks == {"spaced-letters"}

    def test_illegal_tags_and_tiny_letters(self):
        message = read(
            "I would l<qwzrt>ike t</plkjh>o say that my lo<font style='font-size:1px'>zq</font>an "
            "came through with bad cr<font style=font-size:1>xkv</font>edit.<br>"
            "<font color=white>wrtzk- plmnb qoxvv</font>"
        )
        assert message.text == "I would like to say that my loan came through with bad credit."
        assert message.hidden == "zq xkv wrtzk- plmnb qoxvv"
        assert {"word-split-by-unknown-tag", "word-split-by-hidden-text"} < message.tricks

    def test_numeric_entities_in_quoted_printable(self):
        body = "<html><font size=3D5>&#87;&#101; &#99;&#104;&#97=\n;&#114;&#103;&#101; $3<br>"
        message = read_message(
            mail.html(body, header="Content-Transfer-Encoding: quoted-printable\n")
        )
        assert (message.text, message.tricks) == ("We charge $3", {"letters-as-entities"})

    def test_advert_in_an_image(self):
        message = read(
            '<A HREF="http://www1.shop.example/go?e=1"><img src="http://i.example/a"></a>'
        )
        assert (message.text, message.images) == ("", ["http://i.example/a"])
        assert [link.url for link in message.links] == ["http://www1.shop.example/go?e=1"]


@pytest.mark.parametrize(
    ("style", "trick"),
    [
        ("display:none", "display-none"),
        ("DISPLAY : /* */ None !important; display:block", "display-none"),
        ("visibility:hidden", "invisible"),
        ("font-size:0", "tiny-type"),
        ("font-size:1pt", "tiny-type"),
        ("font-size:5%", "tiny-type"),
        ("font:bold 0.1em/1 Arial", "tiny-type"),
        ("opacity:0.01", "transparent-type"),
        ("color:transparent", "transparent-type"),
        ("color:rgba(0,0,0,0)", "transparent-type"),
        ("color:#fefefe", "background-colour"),
        ("color:hsl(0,0%,100%)", "background-colour"),
        ("color:navy;background:#000080", "background-colour"),
        ("max-height:0;overflow:hidden", "clipped"),
        ("position:absolute;clip:rect(0,0,0,0)", "clipped"),
        ("position:absolute;left:-9999px", "off-screen"),
        ("text-indent:-100em", "off-screen"),
    ],
)
@pytest.mark.parametrize(
    "page",
    [
        'Buy <div style="{}"><p><b>agenda</b></p></div> now',
        "<style>.a, h6 {{ {} }}</style>Buy <div class='b A'><i>agenda</i></div> now",
        "Buy <p id=x><span>agenda</span></p> now<style>p#x > span {{ {} }}</style>",
        "<style><!-- @media screen {{ u {{ {} }} }} --></style>Buy <u>agenda</u> now",
    ],
    ids=["inline", "class", "late-sheet", "all-screens"],
)
def test_hidden_text(page, style, trick):
    message = read(page.format(style))
    assert (message.text, message.hidden, message.tricks) == ("Buy now", "agenda", {trick})


@pytest.mark.parametrize(
    "markup",
    [
        "<p hidden>agenda<p>Buy now",
        "<body bgcolor=000000 text=white>Buy <font color=black>agenda</font> now",
        "<table><tr><td style='display:none'>agenda<td>Buy<tr><td>now</table>",
        "<table bgcolor=red><td><font color='#FF0000'>agenda</td></table>Buy now",
        "<ul><li style='font-size:0'>agenda<li>Buy now</ul>",
        "Buy now<p><font color=white></p><p>agenda",
        "Buy now<span hidden><div></span>agenda",
        "<font color=white><p>agenda</font>Buy now",
        "<div style='font-size:10%'><div style='font-size:2em'>agenda</div></div>Buy now",
        "<div style='display:none'><div style='display:block'>agenda</div></div>Buy now",
        "<style>#a{display:none} div{display:block}</style><div id=a>agenda</div>Buy now",
    ],
)
def test_inheritance_and_unclosed_tags(markup):
    message = read(markup)
    assert (message.text, message.hidden) == ("Buy now", "agenda")


@pytest.mark.parametrize(
    "markup",
    [
        "<table><td bgcolor=#102030><font color=white>Buy now</font></table>",
        "<div style='background:#111'><p style='color:#fff'>Buy now</div>",
        "<style>.dark{background-color:black}</style><div class=dark><a style=color:white>Buy now",
        "<div style='background:url(dark.png)'><p style='color:#fff'>Buy now</div>",
        "<table><td background=dark.png style='color:white'>Buy now</table>",
        "<div style='background:linear-gradient(red,blue);color:white'>Buy now</div>",
        "<table><td style='font-size:0;line-height:0'><div style='font-size:14px'>Buy now</table>",
        "<div style='font-size:0'><font size=2>Buy</font> <font size=1>now</font></div>",
        "<div style='visibility:hidden'><p style='visibility:visible'>Buy now</div>",
        "<div style='height:0'>Buy</div><div style='overflow:hidden;width:5%'>now</div>",
        "<p style='color:#999;font-size:9px'>Buy now",
        "<style>@media (max-width:9in){p{display:none}} a:hover{color:white}</style><p><a>Buy now",
        "<style>.a p{display:none}</style><div class=a></div><p>Buy now",
        "<style>p{display:none}</style><p style='display:block'>Buy now",
        "<style>@media screen{.ie{display:none}}</style><div style='mso-hide:all'>Buy now</div>",
        "<head><title>Title</title><script>run()</script></head><body>Buy</body></html> now",
    ],
)
def test_honest_layout_stays_visible(markup):
    message = read(markup)
    assert (message.text, message.hidden, message.tricks) == ("Buy now", "", set())


def test_newsletter_with_a_preheader():
    message = read(
        "<div style='display:none;max-height:0'>This week: owls" + "&zwnj;&nbsp;" * 200 + "</div>"
        "<h1>Field notes</h1><p>Owls are back."
    )
    assert (message.text, message.hidden) == ("Field notes Owls are back.", "This week: owls")


@pytest.mark.parametrize(
    ("disguised", "trick"),
    [
        ("Cheap pi<!-- x -->lls", "word-split-by-comment"),
        ("Cheap pi<zz>ll</zz>s", "word-split-by-unknown-tag"),
        ("Cheap &#112;i&#x6c;ls", "letters-as-entities"),
        ("Che\u200b\u200dap pi\ufefflls", "zero-width"),
        ("Cheap pi&shy;lls", "soft-hyphen"),
        ("C h e a p  p i l l s", "spaced-letters"),
        ("C.h.e.a.p p-i-l-l-s", "spaced-letters"),
        ("𝐂𝐡𝐞𝐚𝐩 𝓹𝓲𝓵𝓵𝓼", "styled-letters"),
        ("Ｃｈｅａｐ ⓟⓘⓛⓛⓢ", "styled-letters"),
        ("Ch\u0336eap pills", "styled-letters"),
        ("Сhеар ρіlls", "look-alike-letters"),
    ],
)
def test_broken_words_are_joined(disguised, trick):
    message = read(disguised)
    assert (message.text, message.tricks) == ("Cheap pills", {trick})


def test_accents_read_the_same_however_they_are_stored():
    assert read("Gru\u0308ße").text == "Grüße"


def test_subject_is_repaired_too():
    assert read_message(mail.message(subject="𝐅𝐑𝐄𝐄 саsh p\u200brize")).subject == "FREE cash prize"


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Привет! Я с сестрой и в Москве, а у вас оса, сор и Wi-Fi-роутер.", "koi8-r"),
        ("Купил iPhoneы и USB-кабель, сэр.", "windows-1251"),
        ("Καλημέρα, το ΚΑΙ και ο ΟΤΕ είναι εδώ.", "iso-8859-7"),
        ("你好，明天开会（下午三点）。朱镕基", "gb2312"),
        ("こんにちは。ＡＢＣ社の①会議は３時です。", "shift_jis"),
        ("こんにちは、お元気ですか。", "iso-2022-jp"),
        ("안녕하세요, 똠방각하 회의입니다.", "ks_c_5601-1987"),
        ("مرحبا، كيف حالك اليوم؟", "windows-1256"),
        ("می\u200cخواهم بروم 👨\u200d👩\u200d👧 ❤\ufe0f", "utf-8"),
        ("“Café” – 5 € for a 10 µm m² of α-helix, i.e. plan B or C", "utf-8"),
        ("“Café” – 5 €", "iso-8859-1"),
        ("Il y a à manger, e o a casa, U.S.A. and I'm a b-movie fan", "utf-8"),
    ],
)
def test_honest_text_stays_whole(text, label):
    codec = {
        "gb2312": "gbk",
        "shift_jis": "cp932",
        "ks_c_5601-1987": "cp949",
        "iso-8859-1": "cp1252",
    }
    for kind in ("plain", "html"):
        body = text.encode(codec.get(label, label))
        message = read_message(mail.message(body, kind=f'text/{kind}; charset="{label}"'))
        assert (message.text, message.tricks) == (text, set())


@pytest.mark.parametrize(
    "padding",
    ["<!-- x -->", "<b></b>", "<br>", "&nbsp;", "&zwnj; ", "\n", "<p hidden>agenda</p>", "<span>"],
)
def test_padding_does_not_push_the_text_out(padding):
    message = read(padding * (512 * 1024 // len(padding)) + "Buy now")
    assert (message.text, message.limits_passed) == ("Buy now", set())


def test_hidden_text_behind_many_distinct_styles():
    padding = "".join(f"<i style='margin:{n}px' id=i{n}></i>" for n in range(15_000))
    message = read(padding + "<p style='display:none'>agenda</p>Buy now")
    assert (message.text, message.hidden) == ("Buy now", "agenda")


def test_a_remembered_tag_takes_its_look_from_the_message_at_hand():
    body = "Buy <p class=a>now</p>"
    for sheet, text in (("", "Buy now"), (".a{display:none}", "Buy"), ("", "Buy now")):
        assert read_message(mail.html(f"<style>{sheet}</style>{body}")).text == text


def test_a_cache_stays_within_its_bytes():
    cache = Cache(kilobytes=1)
    for number in range(100):
        assert cache.keep(number, "value", 100) == "value"
        assert number in cache and len(cache) <= 10
    cache.keep("large", "value", 1000)
    assert "large" not in cache
