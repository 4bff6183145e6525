"""The package works outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from rig import mail, mta
from rig.product import Daemon, Site

CHECKOUT = Path(__file__).parents[1]


def run(*words):
    subprocess.run([*map(str, words)], check=True, capture_output=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_serves_and_classifies(tmp_path, corpus, source):
    project, venv = tmp_path / "project", tmp_path / "venv"
    shutil.copytree(CHECKOUT / "daemon", project / "daemon")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, project)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, project)
        (target,) = tmp_path.glob("*.whl")
    else:
        git = ("git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org")
        for step in (["init"], ["add", "."], ["commit", "--message", "Test"]):
            run(*git, *step)
        target = f"git+file://{project}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-compile",
        target,
    )
    shutil.rmtree(project)
    assert (Path(sysconfig.get_path("purelib", vars={"base": venv})) / "genremilter").is_dir()

    site = Site(tmp_path / "site", venv / "bin/genremilter")
    site.run("train", "--ham", corpus / "ham", "--spam", corpus / "spam")
    spam = mail.sample("spam", 1000)
    assert site.classify("-", stdin=spam)[0]["verdict"] == "spam"
    with Daemon(site) as daemon:
        assert mta.scan(daemon.milter, spam).added["X-Spam-Flag"] == "YES"
    shutil.rmtree(venv)
