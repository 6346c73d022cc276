"""The command `assign`."""

from typing import Annotated

from typer import Argument, Option

from dermotrace.app.cli.console import say
from dermotrace.app.cli.options import Folder, Reader
from dermotrace.app.cli.studies import open_study
from dermotrace.core.errors import UserError


def assign(
    folder: Folder,
    readers: Annotated[
        list[str] | None,
        Argument(help="Everyone who is to read. With none, it only shows the team's progress."),
    ] = None,
    overlap: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="The share that all of them read. Default: 0.2, or as it was."
        ),
    ] = None,
    repeats: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of each list that comes again, unannounced."),
    ] = None,
    reader: Reader = None,
    anyway: Annotated[
        bool, Option("--anyway", help="Also if somebody else runs the study. The report lists it.")
    ] = False,
) -> None:
    """Share the images among readers. Run it again to add images or readers, or to drop one."""
    from dermotrace.core.study.reading import ReadingSession
    from dermotrace.core.study.reading.rules import OthersRules
    from dermotrace.core.study.team.assigning import assignment_step, plan_worklists
    from dermotrace.core.study.team.progress import TEAM_COLUMNS, team_progress
    from dermotrace.core.study.worklists import worklists_of

    study = open_study(folder, reader)
    if readers or overlap is not None or repeats is not None:
        earlier = worklists_of(study).readers
        plan = plan_worklists(study, readers or earlier, overlap, repeats)
        session = ReadingSession(study)
        try:
            session.perform(assignment_step(study, plan, overriding=anyway))
        except OthersRules as error:
            raise UserError(f"{error} Add --anyway to do so.") from error
        session.save()
        for gone in (name for name in earlier if name not in plan.readers):
            say(f"{gone} has left. Their work is kept, and the rest of their list is shared out.")
        say(f"Read by all: {len(plan.shared):,} of {len(study.names):,}.")
    table = [TEAM_COLUMNS, *team_progress(study)]
    width = max(len(name) for name, *_ in table)
    for name, *counts in table:
        print(name.ljust(width), *(count.rjust(10) for count in counts))
