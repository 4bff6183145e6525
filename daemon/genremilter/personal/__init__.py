"""What overrules the shared model: each user's own layer, and the administrator's lists."""
