"""The site's mail server, as its own programs and files show it: its settings and its queue."""
