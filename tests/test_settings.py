import re
from dataclasses import fields, replace
from pathlib import Path

import pytest

from genremilter import settings as module
from genremilter.errors import Problem
from genremilter.model.decision import Action
from genremilter.settings import Hop, Settings, load_settings

EXAMPLE = Path(__file__).parents[1] / "conf" / "genremilter.toml"


def load(tmp_path, text, **flags):
    config = tmp_path / "settings.toml"
    config.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(config, **flags)


def test_example_shows_every_setting_at_its_default(tmp_path):
    shown = load(tmp_path, re.sub(r"^#(?=[^ #\n])", "", EXAMPLE.read_text(), flags=re.M))
    named = re.findall(r"^#\[*(\w+)(?: =|\])", EXAMPLE.read_text(), re.M)
    assert set(named) >= {setting.name for setting in fields(Settings)}
    default = Settings(state_dir=module.SERVICE_STATE)
    unset = {"spool": None, "users": {}, "imap": (), "proxy": None, "next_hop": None}
    assert replace(shown, **unset) == replace(default, store=default.store_url)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("worker = 2", "worker: unknown setting; did you mean workers?"),
        ('workers = "two"', "workers: expected a whole number"),
        ("workers = true", "workers: expected a whole number"),
        ("workers = 0", "workers: expected a number above 0"),
        ("lost_ham_cost = nan", "lost_ham_cost: expected a number above 0"),
        ('reject = "no"', "reject: expected true or false"),
        ("reject = true\nrejected_ham_cost = 5", "rejected_ham_cost: must be at least"),
        ('relays = "10.0.0.1"', "relays: expected a list"),
        ('relays = ["mx.example"]', "relays: 'mx.example' does not appear to be"),
        ('milter = "localhost:25"', "milter: expected unix:PATH or inet:HOST:PORT"),
        ('http = "localhost:70000"', "http: expected HOST:PORT"),
        ('engine = "fast"', "engine: expected native or libmilter"),
        ('proxy = "10025"', "proxy: expected smtp: or lmtp:, and then"),
        ('next_hop = "smtps:mx:465"', "next_hop: expected smtp: or lmtp:, and then"),
        ('proxy_clients = ["0.0.0.0/0"]', "proxy_clients: that would be an open relay"),
        ("workers = ", "settings.toml: Invalid value"),
        ("workers = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistake_is_named(tmp_path, text, complaint):
    with pytest.raises(Problem, match=re.escape(complaint)):
        load(tmp_path, text)


def test_mistake_is_one_line_and_a_failure(site):
    site.configure("wrokers = 2")
    status, output, errors = site.attempt("classify", "-")
    assert (status, output, len(errors.splitlines())) == (1, "", 1)
    site.config.unlink()
    assert site.attempt("serve")[::2] == (
        1,
        f"genremilter: {site.config}: No such file or directory\n",
    )


def test_hop_is_smtp_unless_it_says_lmtp(tmp_path):
    for text, hop in (
        ("mx:25", Hop(False, ("mx", 25))),
        ("smtp:[::1]:25", Hop(False, ("::1", 25))),
        ("lmtp:inet:mx:24", Hop(True, ("mx", 24))),
        ("lmtp:unix:run/lmtp", Hop(True, tmp_path / "run/lmtp")),
    ):
        assert load(tmp_path, f'next_hop = "{text}"').next_hop == hop


def test_store_url_is_never_shown(tmp_path):
    for url in ("postgresql://ann:secret@db/mail", "postgres://ann:secret@db/mail"):
        settings = load(tmp_path, "", store=url)
        assert settings.store_url == url and "secret" not in repr(settings)
    with pytest.raises(Problem, match="--store: expected") as refusal:
        load(tmp_path, "", store="mysql://ann:secret@db/mail")
    assert "secret" not in str(refusal.value)


def test_file_from_windows_reads_the_same(tmp_path):
    assert load(tmp_path, b"\xef\xbb\xbf# settings\r\nworkers = 3\r\n").workers == 3


def test_flags_override_the_file_and_its_paths_start_at_its_folder(tmp_path):
    settings = load(tmp_path, 'workers = 3\nmilter = "unix:run/milter"', workers=5)
    assert (settings.workers, settings.milter) == (5, tmp_path / "run/milter")


def test_service_comes_before_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SERVICE_STATE", tmp_path / "service")
    monkeypatch.setattr(module, "SERVICE_CONFIG", tmp_path / "service.toml")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "own"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "own"))
    assert load_settings(None).state_dir == tmp_path / "own/genremilter"
    (tmp_path / "service").mkdir()
    (tmp_path / "service.toml").write_text("workers = 7")
    assert load_settings(None) == Settings(state_dir=tmp_path / "service", workers=7)


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("", "pass pass tag tag tag"),
        ("lost_ham_cost = 10", "pass tag tag tag tag"),
        ("missed_spam_cost = 0.1", "pass pass pass tag tag"),
        ("quarantine = true\nreject = true", "pass pass tag quarantine reject"),
    ],
)
def test_costs_set_the_thresholds(tmp_path, text, actions):
    policy = load(tmp_path, text).policy
    assert [policy.action(score) for score in (2, 4.6, 4.61, 7, 10)] == [
        *map(Action, actions.split())
    ]
