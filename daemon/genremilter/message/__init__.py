"""From the bytes of a message to what its reader sees. Start at `reading.read_message`."""
