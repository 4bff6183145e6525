"""Run a corpus through a fresh model offline: score each message, then learn from it."""
