"""From a Message and its Envelope to regions of text, and from those to a hashed vector."""
