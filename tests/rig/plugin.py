"""Install the shipped Dovecot plugin in a private Dovecot, as docs/dovecot.md says to."""

import shutil
import subprocess
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "plugin" / "dovecot"


def start_with_plugin(dovecot, spool):
    installed = shutil.copytree(SHIPPED, dovecot.home / "genremilter")
    settings = (SHIPPED / "dovecot-2.3.conf").read_text()
    settings = settings.replace("/etc/dovecot/genremilter", str(installed))
    dovecot.start(settings.replace("/var/spool/genremilter", str(spool)))
    compiled = subprocess.run(["sievec", "-c", dovecot.config, installed], capture_output=True)
    assert not (compiled.returncode or compiled.stderr), compiled.stderr.decode()
    return dovecot
