"""The model is the base plus the log, through crashes, retention and upgrades."""

import time
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from genremilter.errors import Problem
from genremilter.features.regions import extract_regions
from genremilter.feedback import history
from genremilter.feedback.labels import evidence_from
from genremilter.feedback.learner import await_learning, learner_if_free
from genremilter.feedback.upkeep import keep_store_small
from genremilter.message.reading import read_message
from genremilter.scoring import CurrentModel, Encoder, shipped_router
from genremilter.settings import Settings
from genremilter.store import log, retention, schema
from genremilter.store.backend import NewerSchema
from genremilter.store.database import Database
from genremilter.store.records import ADMIN, Scan
from genremilter.store.scans import add_scans
from rig import mail

DAY = 86400
PROBES = [mail.sample(label, 5000) for label in ("ham", "spam")]


class State:
    def __init__(self, folder, store):
        self.settings = Settings(state_dir=folder, store=store)
        self.database = Database(self.settings.store_url)
        self.model_file = folder / "model"
        self._encoder = Encoder(shipped_router())

    def add(self, numbers, labels=("ham", "spam"), user=ADMIN, age=0, flipped=False):
        items = [
            evidence_from(
                read_message(raw := mail.sample(label, n)),
                raw,
                (label == "spam") != flipped,
                user,
                self.settings,
                self._encoder,
            )
            for n in numbers
            for label in labels
        ]
        with self.database.writing() as connection:
            outcomes = log.append(
                connection, [item._replace(time=time.time() - age) for item in items]
            )
            log.mix_training(connection)
        return {outcome for _, outcome in outcomes}

    def verdicts(self, probes=PROBES):
        model = CurrentModel(self.settings.state_dir).get()
        regions = [extract_regions(read_message(raw)) for raw in probes]
        return [
            model.judge(model.encoder.encode(each), self.settings.policy)[0] for each in regions
        ]

    def learn(self):
        await_learning(self.settings, self.database)
        return self.verdicts()

    def rebuild(self):
        self.model_file.unlink()
        return self.learn()

    def count(self, table, *conditions):
        with self.database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*conditions))


@pytest.fixture
def state(site, store):
    site.state.mkdir()
    state = State(site.state, store)
    yield state
    state.database.close()


def test_migrations_give_the_schema(state):
    with state.database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_newer_schema_is_refused_and_left_alone(state):
    with state.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(NewerSchema, match="schema 999"):
        Database(state.settings.store_url)


def test_digest_never_changes():
    assert read_message(mail.message()).digest().hex() == "db9c88189b2f3ac8e21388e2d4683dcd"


def test_learning_step_by_step_equals_a_rebuild(state):
    state.add(range(150))
    first = state.learn()
    inode = state.model_file.stat().st_ino
    for number in range(200, 204):
        state.add([number], user="ann")
        state.add([number], user="ann", flipped=True)
        state.add([number])
        stepped = state.learn()
    assert state.model_file.stat().st_ino == inode
    assert first != stepped == state.rebuild()


def test_learner_killed_in_mid_step_is_found_out(state):
    state.add(range(150))
    state.learn()
    state.add([200], user="ann")

    def dying(evidence, total):
        yield from evidence
        raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        learner_if_free(state.settings, state.database, dying) as learner,
    ):
        learner.catch_up()
    assert state.learn() == state.rebuild()


@pytest.mark.parametrize("damage", ["overwrite", "truncate", "empty"])
def test_damaged_model_is_recovered_from_the_store(state, damage):
    state.add(range(150))
    expected = state.learn()
    with state.model_file.open("r+b") as file:
        if damage == "overwrite":
            file.seek(3_000_000)
            file.write(b"\x40" * 3_000_000)
        else:
            file.truncate(5_000_000 if damage == "truncate" else 0)
    assert state.learn() == expected


@pytest.mark.parametrize("evidence_comes", [False, True])
def test_damage_under_a_running_learner_is_found_out(state, evidence_comes):
    state.add(range(150))
    state.learn()
    with learner_if_free(state.settings, state.database) as learner:
        learner.catch_up()
        following = CurrentModel(state.settings.state_dir)
        following.get()
        with state.model_file.open("r+b") as file:
            file.seek(3_000_000)
            file.write(b"\x40" * 3_000_000)
        if evidence_comes:
            state.add([200], user="ann")
        else:
            learner.check()
            with pytest.raises(Problem, match="damaged"):
                following.get()
        learner.catch_up()
    assert state.verdicts() == state.rebuild()


def test_retention_drops_text_but_not_what_was_learned(state):
    state.add(range(150), age=31 * DAY)
    state.add(range(200, 210), user="ann", age=31 * DAY)
    state.add(range(300, 305), user="ann", age=20 * DAY)
    scan = Scan("old", time.time() - 31 * DAY, "Q", b"", "", "none", 0, "pass", b"", 1, b"")
    add_scans(state.database, [scan, scan._replace(id="new", time=time.time())])
    expected = state.learn()
    assert [state.count(table) for table in (schema.evidence, schema.scans)] == [10, 1]
    assert state.rebuild() == expected
    assert state.add(range(150)) == {log.Outcome.KNOWN}


def test_lasting_sample_is_bounded_balanced_and_follows_corrections(state, monkeypatch):
    monkeypatch.setattr(retention, "SAMPLES_PER_CLASS", 30)
    state.add(range(20), ["ham"], age=31 * DAY)
    state.add(range(200), ["spam"], age=31 * DAY)
    state.learn()
    assert [
        state.count(schema.samples, schema.samples.c.spam == spam) for spam in (False, True)
    ] == [
        20,
        30,
    ]
    state.add([0], ["ham"], flipped=True)
    assert state.count(schema.samples) == 49


def test_new_feature_version_retrains_from_stored_messages(state, monkeypatch):
    state.add(range(150), age=31 * DAY)
    state.learn()
    state.add(range(200, 210), user="ann")
    with state.database.writing() as connection:
        connection.execute(schema.evidence.update().values(feature_version=0, regions=b""))
        with monkeypatch.context() as older:
            older.setattr(history, "FEATURE_VERSION", -1)
            base = history.History(connection, state.settings).packed_base(0)
        connection.execute(schema.blobs.update().values(data=base))
    assert [verdict.label for verdict in state.rebuild()] == ["ham", "spam"]
    seen = CurrentModel(state.settings.state_dir).get().ensemble.record.seen
    assert seen.sum() == pytest.approx(320)


def test_one_class_on_top_of_the_base_does_not_turn_the_other(state):
    state.add(range(150), age=31 * DAY)
    state.learn()
    state.add(range(1000, 2000), ["spam"])
    state.learn()
    ham = state.verdicts([mail.sample("ham", number) for number in range(5000, 5100)])
    assert max(verdict.score for verdict in ham) < 0


def test_size_cap_takes_scans_first_and_keeps_the_model(state):
    state.add(range(150))
    expected = state.learn()
    scan = Scan("", time.time(), "Q", b"", "", "none", 0, "pass", b"", 1, bytes(5000))
    add_scans(state.database, [scan._replace(id=str(number)) for number in range(4000)])
    keep_store_small(replace(state.settings, store_megabytes=10), state.database)
    assert 5e6 < state.database.used_bytes(exactly=True) <= 10e6
    assert (
        sum(file.stat().st_size for file in state.model_file.parent.glob("store.sqlite")) <= 10.1e6
    )
    assert state.count(schema.scans) > 0 and state.count(schema.evidence) == 300
    keep_store_small(replace(state.settings, store_megabytes=0.1), state.database)
    assert state.count(schema.scans) == state.count(schema.evidence) == 0
    assert state.rebuild() == expected
