"""A spam filter that models how wrong its users' feedback is."""
