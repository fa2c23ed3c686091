"""The errors that a user can correct. Every interface shows them without a traceback."""


class UserError(Exception):
    """A problem whose message tells the user what to do."""


class InputError(UserError, ValueError):
    """Bad input. The message names the file, the row or column, and the remedy."""


class Unavailable(UserError):
    """An analysis that this study cannot support. The message says why, and what to add."""
