"""The router's mathematics, its file, and the shipped router on mail that it has never seen."""

from importlib.resources import files

import msgpack
import numpy as np
import pytest

from genremilter.features.hashing import hash_words
from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.features.routing import ROUTED_REGIONS, routing_features
from genremilter.message.reading import read_message
from genremilter.model.router import GENRES, Features, Router
from genremilter.model.router_training import Example, confusion_matrix, macro_f1, train_router

SHIPPED = files("genremilter").joinpath("router.bin").read_bytes()

BULK = "List-Unsubscribe: <https://mail.example/u>\n"
POST = f"{BULK}List-Id: <talk.lists.example>\nList-Post: <mailto:talk@lists.example>\n"
REPLY = "In-Reply-To: <1@mail.example>\n"

# Written for this test, and in no training data: sender, other fields, subject and text.
PRESENT_DAY = {
    "advertising": [
        ("Fennel <hi@x.example>", BULK, "Boots, 30% off", "Our warmest pairs are reduced until "
         "Monday. Find your size before they go. Shop boots. Unsubscribe"),
        ("Cal <cal@x.example>", "", "More customers for your bakery", "We run ads for small "
         "businesses and guarantee new leads. Can I send you our pricing and a free audit?"),
        ("Radhaus <shop@x.example>", BULK, "E-Bikes reduziert", "Nur bis Sonntag: 300 € Rabatt "
         "auf alle Modelle. Jetzt Angebot sichern. Abmelden"),
        ("Maison Lin <offres@x.example>", BULK, "-40 % sur le linge", "Profitez de la livraison "
         "offerte sur toute la boutique jusqu'à dimanche. Se désinscrire"),
        ("ひだまり商店 <shop@x.example>", BULK, "夏のセール", "人気のサンダルが30%オフ。"
         "クーポンでさらにお得です。配信停止はこちら"),
    ],
    "listserv": [
        ("Uma <uma@x.example>", POST + REPLY, "Re: [talk] Slow vacuum", "> It takes hours.\n"
         "Which version are you on? We saw the same until we raised the memory limit."),
        ("Ben <ben@x.example>", POST, "Ladder to borrow?", "Does anyone have a long ladder?"),
        ("Inés <ines@x.example>", POST, "[talk] Error al compilar", "Hola a todos, ¿a alguien "
         "más le falla la compilación desde ayer?"),
        ("Олег <oleg@x.example>", POST + REPLY, "Re: сборка ядра", "У меня та же ошибка."),
    ],
    "newsletter": [
        ("Coast Courier <news@x.example>", BULK, "Ferry fares and a new mayor", "Good morning. "
         "The council voted on Tuesday to raise fares, officials said. Also today: a profile of "
         "the new mayor. Read more. Unsubscribe"),
        ("Field Notes <notes@x.example>", BULK, "No. 41: moss", "This week, an essay on why moss "
         "thrives in cities, and three articles I enjoyed. Thanks for reading. Unsubscribe"),
        ("Stadtblatt <post@x.example>", BULK, "Der Tag im Überblick", "Der Stadtrat hat den "
         "Haushalt beschlossen. Außerdem ein Interview zur Wahl. Weiterlesen. Abbestellen"),
        ("Folha do Vale <boletim@x.example>", BULK, "Resumo da semana", "Nesta edição: o governo "
         "anuncia obras e uma reportagem sobre a seca. Leia mais."),
        ("科技早报 <daily@x.example>", BULK, "第88期", "本期要闻：研究人员发布新型电池，"
         "另有芯片行业分析。阅读全文。退订"),
    ],
    "personal": [
        ("Ruth <ruth@x.example>", "", "Keys", "Hi love, I left the spare keys with Tom next door. "
         "Ring me when you land? x"),
        ("Arjun <arjun@x.example>", REPLY, "Re: [EXTERNAL] Floor plan", "Thanks Kate, I prefer "
         "the second one. Could we go through it tomorrow? Arjun"),
        ("Léa <lea@x.example>", "", "Dimanche", "Salut Paul, tu viens déjeuner dimanche ? Bises"),
        ("Gianni <gianni@x.example>", "", "Stasera", "Ciao Sara, passo a prenderti alle otto? "
         "Fammi sapere, un abbraccio"),
        ("李明 <liming@x.example>", "", "周六", "小王，周六有空吗？我想请你来家里吃饭。"),
    ],
    "scam": [
        ("Help Desk <it@x.example>", "", "Mailbox deactivation", "Dear user, your mailbox will be "
         "closed in 24 hours. Kindly verify your password immediately to avoid suspension."),
        ("Mrs Grace <grace@x.example>", "", "Dearest one", "I am a widow and I wish to donate my "
         "late husband's $4.5 million to you. Send your full name and bank details."),
        ("Bank <info@x.example>", "", "Zugang gesperrt", "Sehr geehrter Kunde, bestätigen Sie "
         "umgehend Ihre Identität, sonst bleibt Ihr Konto gesperrt."),
        ("Banco <alerta@x.example>", "", "Cuenta bloqueada", "Estimado cliente, verifique su "
         "tarjeta inmediatamente en el enlace o perderá el acceso."),
    ],
    "transactional": [
        ("Larch <no-reply@x.example>", "", "Your code: 204817", "Use 204817 to sign in. It "
         "expires in 5 minutes. If you didn't ask for it, ignore this email."),
        ("Tea Loft <orders@x.example>", BULK, "Order 5512 has shipped", "Your order is on its "
         "way. Tracking number 9400 1182. Sencha x 2, total $24.00."),
        ("Monitor <alerts@x.example>", "Auto-Submitted: auto-generated\n", "web-2 is down",
         "The check failed 3 times at 04:12 UTC."),
        ("Fietsplek <service@x.example>", "", "Je bestelling 8841", "Bedankt, we hebben je "
         "betaling van € 39,95 ontvangen. De factuur zit in de bijlage."),
        ("Такси <noreply@x.example>", "", "Чек за поездку", "Платёж получен. Итого 540 ₽. Письмо "
         "отправлено автоматически."),
    ],
}  # fmt: skip


def features_of(raw: bytes) -> Features:
    regions = extract_regions(read_message(raw))
    return routing_features(regions, hash_words(regions, ROUTED_REGIONS))


def written(sender: str, fields: str, subject: str, text: str, subtype: str = "plain") -> Features:
    header = f"From: {sender}\n{fields}Subject: {subject}\n"
    return features_of(f"{header}Content-Type: text/{subtype}; charset=utf-8\n\n{text}".encode())


@pytest.fixture(scope="module")
def shipped() -> Router:
    return Router.from_bytes(SHIPPED, FEATURE_VERSION)


@pytest.fixture(scope="module")
def examples() -> list[Example]:
    return [
        (written(*message), GENRES.index(genre))
        for genre, messages in PRESENT_DAY.items()
        for message in messages
    ]


@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    ("genre", "message"),
    [(genre, message) for genre, messages in PRESENT_DAY.items() for message in messages],
)
def test_shipped_router_routes_present_day_mail(
    shipped: Router, genre: str, message: tuple[str, str, str, str], subtype: str
) -> None:
    assert GENRES[shipped.route(written(*message, subtype))] == genre


def test_shipped_router_is_under_two_megabytes() -> None:
    assert len(SHIPPED) < 2_000_000


@pytest.mark.parametrize("raw", [b"", b"\n\n", b"Subject: test\n\ntest"])
def test_mail_that_says_nothing_has_no_genre(shipped: Router, raw: bytes) -> None:
    assert GENRES[shipped.route(features_of(raw))] == "none"


def test_more_features_than_any_message_has_are_routed(shipped: Router) -> None:
    assert shipped.route((b"", b"", bytes(range(256)) * 100)) in range(len(GENRES))


def with_biases(*biases: float) -> Router:
    nothing = np.zeros(0, np.float32)
    return Router(
        np.zeros(0, np.uint32),
        nothing,
        nothing,
        nothing.reshape(0, 6),
        np.array(biases, np.float32),
    )


def test_most_confident_positive_classifier_wins_and_none_without_one() -> None:
    empty = (b"", b"", b"")
    assert GENRES[with_biases(1, -1, 2, -1, -1, -1).route(empty)] == "newsletter"
    assert GENRES[with_biases(-1, -1, -0.1, -1, -1, -1).route(empty)] == "none"


def test_uncertainty_peaks_at_a_tie_between_genres_or_with_none() -> None:
    empty = (b"", b"", b"")
    assert with_biases(3, 3, -9, -9, -9, -9).uncertainty(empty) == 1
    assert with_biases(0, -9, -9, -9, -9, -9).uncertainty(empty) == 1
    assert with_biases(9, -9, -9, -9, -9, -9).uncertainty(empty) == pytest.approx(0.1)


def test_file_round_trips(shipped: Router) -> None:
    assert shipped.to_bytes(FEATURE_VERSION) == SHIPPED


@pytest.mark.parametrize(
    "data",
    [b"", SHIPPED[:4], SHIPPED[:-1], SHIPPED[:999] + b"damage" + SHIPPED[1005:], msgpack.packb(1)],
    ids=["empty", "checksum-only", "cut", "overwritten", "foreign"],
)
def test_damaged_file_is_refused(data: bytes) -> None:
    with pytest.raises(ValueError, match="damaged"):
        Router.from_bytes(data, FEATURE_VERSION)


def test_file_of_another_feature_version_is_refused() -> None:
    with pytest.raises(ValueError, match="feature version"):
        Router.from_bytes(SHIPPED, FEATURE_VERSION + 1)


def test_training_fits_its_examples_and_is_deterministic(examples: list[Example]) -> None:
    router = train_router(examples * 2)
    assert macro_f1(confusion_matrix(router, examples)) == 1
    assert router.to_bytes(1) == train_router(examples * 2).to_bytes(1)


def test_training_needs_examples_or_a_start(shipped: Router) -> None:
    assert train_router([], start=shipped) is shipped
    with pytest.raises(ValueError, match="labelled"):
        train_router([])


def test_site_overrules_the_shipped_router_without_forgetting(
    shipped: Router, examples: list[Example]
) -> None:
    def staff_shop(item: str) -> Features:
        text = f"Canteen bulletin for Brackwater staff: save 20% on {item}, this week only."
        return written("Brackwater Canteen <canteen@x.example>", BULK, f"Deals on {item}", text)

    newsletter = GENRES.index("newsletter")
    labelled = [(staff_shop(item), newsletter) for item in ("soup", "pies", "tea", "salad", "buns")]
    assert shipped.route(staff_shop("rolls")) != newsletter
    adapted = train_router(labelled, start=shipped)
    assert adapted.route(staff_shop("rolls")) == newsletter
    assert macro_f1(confusion_matrix(adapted, examples)) == 1
    assert shipped.to_bytes(FEATURE_VERSION) == SHIPPED


def test_macro_f1_counts_none_as_a_miss_and_skips_genres_without_labels() -> None:
    confusion = np.zeros((len(GENRES), len(GENRES)), np.int64)
    confusion[0, 0] = confusion[0, -1] = confusion[1, 1] = confusion[-1, -1] = 1
    assert macro_f1(confusion) == pytest.approx((2 / 3 + 1) / 2)
