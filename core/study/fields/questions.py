"""What a table can leave open, so that only its owner can say how to read it."""

from collections.abc import Mapping

from dermotrace.core.errors import UserError

ENCODING, IMAGE_COLUMN = "encoding", "image_column"


class AmbiguousTable(UserError):
    """A table can be read in several ways, which give different fields.

    Attributes
    ----------
    question
        The cause, and what the user is asked.
    option
        The argument of `read_table` that settles it.
    choices
        For each value of that argument, words to recognise it by. They may quote the table, so they
        are no part of the message.
    """

    def __init__(
        self, cause: str, question: str, way_out: str, option: str, choices: Mapping[str, str]
    ) -> None:
        super().__init__(f"{cause} {way_out}")
        self.question, self.option, self.choices = f"{cause} {question}", option, choices
