"""The metrics, the alert rules, the dashboard and `status`."""

import json
import os
import re
import subprocess
from math import isfinite
from types import SimpleNamespace

from sqlalchemy import Engine, event

from genremilter.feedback.events import Folder
from genremilter.server import store_metrics
from genremilter.server.counters import Counters
from genremilter.server.metrics import Metrics
from genremilter.store import log
from genremilter.store.figures import Lag, learner_lag
from genremilter.store.files import try_lock
from rig import mail, mta
from rig.dovecot import Dovecot
from rig.office import Office
from rig.product import Daemon, wait_for
from rig.prometheus import CONF, Prometheus
from rig.watched import account_table

ALERTS = (CONF / "alerts.yml").read_text()
SPAM = mail.sample("spam", 900)


def promtool(*words, stdin=""):
    done = subprocess.run(["promtool", *words], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def status(site):
    return json.loads(site.run("status", "--json"))


def scrape(metrics, name):
    samples = (sample for family in metrics.collect() for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == f"genremilter_{name}")


def test_every_alert_rule_has_a_test_that_passes():
    promtool("test", "rules", CONF / "alerts.test.yml")
    tested = re.findall(r"- alertname: (\w+)", (CONF / "alerts.test.yml").read_text())
    assert set(re.findall(r"alert: (\w+)", ALERTS)) == set(tested)


def test_all_that_the_alerts_need_is_there_from_the_start(site):
    with Daemon(site) as daemon:
        text = daemon.get("/metrics")
    assert set(re.findall(r"genremilter_\w+", ALERTS)) <= set(re.findall(r"(?m)^\w+", text))
    manual = (CONF.parent / "docs" / "monitoring.md").read_text()
    names = re.findall(r"# TYPE genremilter_(\w+)", text)
    assert [name for name in names if not re.search(f"`{name}[`{{]", manual)] == []


def test_prometheus_answers_every_query_of_the_dashboard(trained, tmp_path):
    reported = mail.write_folder(tmp_path / "reported", "spam", range(1000, 1100))
    for user in ("ann", "bob", "cat"):
        trained.run("report", "spam", "--user", f"{user}@example.org", reported)
    panels = json.loads((CONF / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    with Daemon(trained) as daemon, Prometheus(tmp_path, daemon.http) as prometheus:
        prometheus.await_scrape()
        mta.scan(daemon.milter, SPAM)
        wait_for(lambda: any(prometheus.values("rate(genremilter_verdicts_total[1m])")))

        def has_data(query):
            query = re.sub(r"\$__\w+", "1m", query).replace("$instance", ".*")
            values = prometheus.values(query)
            return values and all(map(isfinite, values))

        assert [query for query in queries if not has_data(query)] == []
        text = daemon.get("/metrics")
    promtool("check", "metrics", stdin=text)
    assert "@" not in text

    now = status(trained)
    cell = max(now["noise"], key=lambda cell: cell["observations"] or 0)
    assert (now["users"], cell["class"]) == (3, "spam")
    assert cell["low"] <= cell["rate"] <= cell["high"] < 0.1
    assert cell["tribunals"] > 30 and cell["tribunal_rate"] == 0
    assert f"{cell['low']:.1%} to {cell['high']:.1%}" in trained.run("status")


def test_each_rescue_since_the_start_counts_once(tmp_path):
    office = Office(tmp_path)

    def rescue(number):
        raw = office.scanned(mail.sample("ham", number), "tag")
        office.move(raw, Folder.JUNK, Folder.INBOX)

    rescue(0)
    counters = Counters()
    metrics = Metrics(office.settings, counters)
    counters.workers[0].add(("tag", "scam"), 5)
    counters.workers[-1].add(("tag", "personal"), 3)
    rescue(1)
    assert scrape(metrics, "rescues_total") == 1
    rescue(2)
    office.move(office.scanned(SPAM), Folder.INBOX, Folder.JUNK)
    office.move(office.scanned(mail.sample("spam", 1), "tag"), Folder.JUNK, Folder.TRASH)
    assert scrape(metrics, "rescues_total") == 2
    assert scrape(Metrics(office.settings, counters), "rescued_ratio") == 2 / 8


def test_a_scrape_reads_none_of_the_old_evidence(tmp_path):
    office = Office(tmp_path)
    office.move(office.scanned(SPAM), Folder.INBOX, Folder.JUNK)
    plans = []

    def explain(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            steps = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            plans.extend(step[-1] for step in steps)

    metrics = Metrics(office.settings, Counters())
    event.listen(Engine, "before_cursor_execute", explain)
    try:
        assert scrape(metrics, "store_up") == scrape(metrics, "learner_lag_evidence") == 1
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    large = [plan for plan in plans if re.search(r"\b(evidence|scans)\b", plan)]
    assert large and all(plan.startswith("SEARCH") for plan in large), large


def test_the_tribunal_sits_again_only_for_new_evidence_and_after_a_rest(tmp_path, monkeypatch):
    office, now, sittings = Office(tmp_path), [0], []

    def sit(_):
        sittings.append(now[0])
        now[0] += 1
        return []

    monkeypatch.setattr(store_metrics, "tribunal_estimates", sit)
    monkeypatch.setattr(store_metrics, "time", SimpleNamespace(monotonic=lambda: now[0]))
    metrics = Metrics(office.settings, Counters())
    for moment, is_news in ((0, True), (50, True), (150, False), (900, False)):
        now[0] = moment
        if is_news:
            office.move(office.scanned(mail.sample("spam", moment)), Folder.INBOX, Folder.JUNK)
        scrape(metrics, "store_up")
    assert sittings == [0, 150]


def test_lag_shows_until_the_learner_has_its_turn(trained):
    office, lock = Office(trained.state), try_lock(trained.state / "learner.lock")
    office.move(office.scanned(SPAM), Folder.INBOX, Folder.JUNK)
    with Daemon(trained) as daemon:
        assert daemon.metric("learner_lag_evidence") == status(trained)["lag_evidence"] == 1
        assert daemon.metric("learner_lag_seconds") > 0
        os.close(lock)
        wait_for(lambda: daemon.metric("learner_lag_seconds") == 0)
        assert daemon.metric("learner_lag_evidence") == 0


def test_the_backlog_is_what_the_plugin_spooled_and_nobody_took(tmp_path):
    office = Office(tmp_path)
    reader, metrics = office.reader(), Metrics(office.settings, Counters())
    script = CONF.parent / "plugin" / "dovecot" / "genremilter-spool"
    fields = ["bob", "COPY", "Junk", "", "INBOX", "", "", ""]
    subprocess.run(["sh", script, office.settings.spool, *fields], input=SPAM, check=True)
    assert scrape(metrics, "spool_backlog_events") == 1
    wait_for(lambda: reader.take_waiting() or scrape(metrics, "spool_backlog_events") == 0)


def test_a_model_that_waits_to_be_rebuilt_lags_by_the_whole_log(trained):
    with Office(trained.state).database.writing() as connection:
        assert learner_lag(connection, trained.state) == Lag()
        log.change_history(connection)
        assert learner_lag(connection, trained.state).evidence == 600


def test_accounts_are_counted_as_watched_or_failing(site):
    def accounts():
        return [daemon.metric(f"imap_accounts_{state}") for state in ("watched", "failing")]

    with Dovecot() as dovecot:
        port = dovecot.start().port
        site.configure(
            account_table(site, "ann", port) + account_table(site, "bob", port, "imap", "x")
        )
        with Daemon(site) as daemon:
            wait_for(lambda: accounts() == [1, 1])
            account_table(site, "bob", port)
            wait_for(lambda: accounts() == [2, 0], 40)


def test_a_broken_store_shows_and_hides_nothing_else(trained):
    (trained.state / "store.sqlite").write_bytes(SPAM)
    with Daemon(trained) as daemon:
        assert "genremilter_store_up 0.0" in daemon.get("/metrics")
        assert daemon.metric("ready") == 1 and daemon.metric("disk_free_bytes") > 0


def test_status_of_an_empty_state_creates_nothing(site):
    now = status(site)
    assert (now["ready"], now["daemon"], now["evidence"], now["noise"]) == (False, False, [], [])
    assert "no: the model is untrained" in site.run("status")
    assert not site.state.exists()


def test_status_follows_the_daemon_and_the_model(trained):
    trained.configure("trial = true")
    with Daemon(trained) as daemon:
        now = wait_for(lambda: (now := status(trained))["daemon"] and now)
        daemon.process.kill()
    assert (now["ready"], now["trial"], now["ham"], now["spam"]) == (True, True, 300, 300)
    assert now["evidence"] == [{"source": "command", "kind": "train", "total": 600}]
    assert now["store_bytes"] > 0
    (trained.state / "model").write_bytes(SPAM)
    assert re.search(r"daemon +not running\n.*\nready +no: .* is damaged", trained.run("status"))
