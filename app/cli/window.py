"""The commands that open the window, and `doctor`, which says why it or anything else might not."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dermotrace.app.cli.launching import open_window
from dermotrace.app.cli.options import Reader, Reference


def open_folder(
    folder: Annotated[Path | None, Argument(help="A folder of images, or one image in it.")] = None,
    reader: Reader = None,
    reference: Reference = None,
) -> None:
    """Open the window."""
    raise Exit(open_window(folder, reader, reference))


def demo(
    into: Annotated[
        Path | None, Option(help="Only write the images and masks, to this folder.")
    ] = None,
    visits: Annotated[
        bool, Option("--visits", help="Three lesions instead, each at several visits.")
    ] = False,
) -> None:
    """Open the window on a dozen synthetic images."""
    from dermotrace.app.display import require_display
    from dermotrace.core.images.synthetic import demo_folder, write_demo, write_visits
    from dermotrace.core.study.visits import demo_of_visits

    if into:
        (write_visits if visits else write_demo)(into)
        print(f"Wrote synthetic images and their masks to {into}.")
    else:
        require_display()
        open_folder(demo_of_visits() if visits else demo_folder())


def doctor(
    thorough: Annotated[
        bool, Option("--thorough", help="Also compare with the CPU, fine-tune, and time both.")
    ] = False,
) -> None:
    """Show versions and the device in use, and try out outlining and each export."""
    from dermotrace.app.doctor import examine

    report, healthy = examine(thorough=thorough)
    print(report)
    raise Exit(0 if healthy else 1)
