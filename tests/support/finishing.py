"""A stand-in for a fine-tune's process. It is a module of its own, to be quick to import there."""


def finish_at_once(outcome, request, pipe):
    """Sends the outcome, whose weights are too large to arrive before the window reads them."""
    (request.folders[0] / "sending").touch()
    pipe.send(outcome)
