"""The daemon: a supervisor, scoring workers, one learner and a monitor."""
