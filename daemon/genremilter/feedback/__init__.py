"""From what people say about mail to evidence in the log, and from the log to the model."""
