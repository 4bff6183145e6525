import shutil

import pytest
from hypothesis import HealthCheck, settings

from rig import mail
from rig.postgresql import PostgreSQL
from rig.product import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with 300 messages in each of ham/ and spam/."""
    folder = tmp_path_factory.mktemp("corpus")
    for label in ("ham", "spam"):
        mail.write_folder(folder / label, label, range(300))
    return folder


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, corpus):
    """A trained site whose state no test may change."""
    site = Site(tmp_path_factory.mktemp("trained"))
    assert "ready to flag" in site.run("train", "--ham", corpus / "ham", "--spam", corpus / "spam")
    return site


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    yield site
    shutil.rmtree(site.state, ignore_errors=True)  # Each model takes tens of megabytes.


@pytest.fixture
def trained(site, shared_site):
    shutil.copytree(shared_site.state, site.state)
    return site


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    """The setting for an empty store of each kind."""
    return request.getfixturevalue("postgresql").new_database() if request.param != "sqlite" else ""
