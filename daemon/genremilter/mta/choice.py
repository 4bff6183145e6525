"""Find the site's mail server."""

import os
from pathlib import Path

from genremilter.mta.postfix import Postfix
from genremilter.mta.programs import find_program, run_program
from genremilter.mta.sendmail import Sendmail

Mta = Postfix | Sendmail

NOT_FOUND = "found neither Postfix nor Sendmail"
HOW_TO_NAME = "give --postfix-config DIR or --sendmail-config FILE"

_SENDMAIL_CONFIG = Path("/etc/mail/sendmail.cf")


def choose_mta(postfix: Path | None, sendmail: Path | None) -> Mta | None:
    """The one that was named, or else the one that is installed."""
    if sendmail:
        return Sendmail(sendmail)
    if named := postfix or os.environ.get("MAIL_CONFIG"):
        return Postfix(Path(named))
    if find_program("postconf"):
        default = run_program("postconf", "-dh", "config_directory")
        return Postfix(Path(os.fsdecode(default.strip())))
    return Sendmail(_SENDMAIL_CONFIG) if _SENDMAIL_CONFIG.exists() else None
