"""Scans, the evidence log and snapshots. Only `files` and `snapshots` are cheap to import."""
