"""A replay as one HTML page, which needs no script and loads nothing."""
