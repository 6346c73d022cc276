"""The one error that is meant to be read by a user."""


class UserError(Exception):
    """Something that the user can mend. The message names the file, the cause and the way out."""


class Flaw(ValueError):
    """What is wrong with a file, in the user's words. It follows "NAME cannot be read:"."""


def describe(error: UserError | OSError) -> str:
    """A sentence for the user, also for what the system refuses, such as a full disk."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
