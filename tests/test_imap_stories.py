"""Every row of the table of events, through the watcher, on Dovecot and on Cyrus."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, product

import pytest

from rig import mail
from rig.cyrus import Cyrus
from rig.dovecot import Dovecot
from rig.folder_stories import STORIES
from rig.product import Daemon, Site
from rig.watched import User, account_table, await_watching, scanned

SERVERS = ("dovecot", "cyrus", "plain")
NO_EXTENSIONS = "protocol imap {\n  imap_capability = IMAP4rev1 MOVE\n}"


def left_alone(user, scan):
    user.deliver(mail.message())
    user.move("INBOX", "Junk")
    user.deliver(scan("ham"))
    user.expunge("INBOX")
    user.deliver(scan("ham"))
    user.expect("move spam")
    user.flag("INBOX", "\\Seen")
    user.expect("move spam", "silence ham")


@pytest.fixture(scope="module")
def outcomes(shared_site, tmp_path_factory):
    """Every story on every server. They mostly wait, so they all run at once."""
    site = Site(tmp_path_factory.mktemp("stories"))
    shutil.copytree(shared_site.state, site.state)
    names = {
        key: f"{key[0]}{number}@example.org"
        for number, key in enumerate(product(SERVERS, [*STORIES, "left_alone"]))
    }
    with ExitStack() as stack:
        servers = {
            "dovecot": stack.enter_context(Dovecot()).start(),
            "cyrus": stack.enter_context(Cyrus()).start(),
            "plain": stack.enter_context(Dovecot()).start(NO_EXTENSIONS),
        }
        tables = ""
        for (server, _), name in names.items():
            tables += account_table(site, name, servers[server].port)
            if server == "cyrus":
                servers[server].add_user(name)
        site.configure(f"silence_hours = 0.0001\n{tables}")
        daemon = stack.enter_context(Daemon(site))
        await_watching(daemon, len(names))
        numbers = count(1000)

        def scan(label):
            return scanned(site, daemon, label, next(numbers))

        def play(key):
            with User(site, servers[key[0]], names[key]) as user:
                if key[1] in STORIES:
                    STORIES[key[1]](user, *messages[key])
                else:
                    left_alone(user, scan)

        with ThreadPoolExecutor(len(names)) as pool:
            pairs = pool.map(lambda _: (scan("ham"), scan("spam")), names)
            messages = dict(zip(names, pairs, strict=True))
            played = {key: pool.submit(play, key) for key in names}
        return played, daemon.metric("imap_errors_total"), daemon.log()


@pytest.mark.parametrize("story", [*STORIES, "left_alone"])
@pytest.mark.parametrize("server", SERVERS)
def test_story(outcomes, server, story):
    outcomes[0][server, story].result()


def test_stories_cause_no_errors(outcomes):
    _, errors, log = outcomes
    assert errors == 0, [line for line in log.splitlines() if "watching" not in line]
