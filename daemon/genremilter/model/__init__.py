"""The mathematics. It takes arrays, and knows nothing of mail, files or sockets."""
