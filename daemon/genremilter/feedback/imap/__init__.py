"""Watch mailboxes over IMAP, without changing anything in them."""
