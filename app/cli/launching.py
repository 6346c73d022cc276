"""Opening the window from the command line."""

from pathlib import Path

from dermotrace.core.errors import UserError


def open_window(
    folder: Path | None, reader: str | None = None, reference: Path | None = None
) -> int:
    """Run the window until it is closed. Returns the exit status."""
    from dermotrace.app.display import require_display

    for path in (folder, reference):
        if path and not path.exists():
            raise UserError(f"{path} is missing.")
    require_display()
    from dermotrace.app.gui.launch import run

    return run(folder, reader, reference)
