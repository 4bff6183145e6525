"""The one exception that reaches users as a line of text rather than a traceback."""


class Problem(Exception):
    """Something that the user can mend. The message names the cause."""
