"""Slots can be told as words."""

from genremilter.features.readable import named_words
from genremilter.features.regions import extract_regions
from genremilter.message.reading import read_message
from genremilter.scoring import Encoder, shipped_router
from rig import mail


def test_every_slot_of_the_words_member_has_its_region_and_word():
    raw = mail.html("<p>Cheap cheap café <a href='http://a.example/x'>免费发票</a>", subject="Hi")
    regions = extract_regions(read_message(raw))
    named = list(named_words(regions))
    slots = Encoder(shipped_router()).encode(regions).slots["words"]
    assert [slot for *_, slot in named] == slots.tolist()
    assert {("subject", "hi"), ("text", "café"), ("text", "免费"), ("from-local", "ann")} <= {
        (region, word) for region, word, _ in named
    }
