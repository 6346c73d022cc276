"""Fields: importing a table, offering one that lies beside the images, and typing values in."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.dialogs.fields import (
    FieldsDialog,
    ImportTableDialog,
    ask_date_order,
    choose,
)
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.settings import about_folder, remember_folder
from dermotrace.core.study import fields
from dermotrace.core.study.fields import Roles, Table
from dermotrace.core.study.fields.sheets import SUFFIXES
from dermotrace.core.study.fields.values import Columns
from dermotrace.core.study.reading import Step
from dermotrace.core.study.repeats import original
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted

TITLE = "Import a table"
REMOVAL = (
    "Take this field off every image, for all readers. Its values are not erased from the folder "
    "dermotrace-review, so this can be undone."
)


class FieldsController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self.fields = self.state.fields
        folders.refreshed.connect(self.fields.refresh)
        self.fields.changed.connect(window.changed)
        self.document.opened.connect(self._look_for_table)
        window.side.fields.edit_wanted.connect(lambda: self.edit([self.document.name]))

    def actions(self) -> Declarations:
        yield Action("import_table", "Import a table…", self._choose, "File/exchange", Needs.STUDY)
        yield Action(
            "fields",
            "Fields…",
            self._edit_selection,
            "Image/about",
            Needs.STUDY,
            keys="Ctrl+I",
            enabled=lambda: self.document.name and not self.document.hides(self.document.name),
        )
        yield Action(
            "remove_field",
            "Remove a field from all images…",
            self._remove,
            "Image/about",
            Needs.STUDY,
            visible=lambda: self.fields.visible,
        )

    def read(self, path: Path, **answers: str) -> None:
        """Read a table, ask what it leaves open, and show what it holds before importing it."""

        def done(table: Table) -> None:
            sheet: str | None = table.sheet
            if table.other_sheets and "sheet" not in answers:
                sheets = {own: own for own in (table.sheet, *table.other_sheets)}
                sheet = choose(self.window, TITLE, "Several sheets name images. Import:", sheets)
            if sheet == table.sheet and study:
                self.with_fields(partial(self._show, study, table))
            elif sheet:
                self.read(path, sheet=sheet)

        def failed(error: Exception) -> None:
            if not isinstance(error, fields.AmbiguousTable):
                self.workers.report(error)
            elif answer := choose(self.window, TITLE, error.question, error.choices):
                self.read(path, **answers, **{error.option: answer})

        if study := self.document.study:
            work = partial(fields.read_table, path, study.folder, study.names, **answers)
            self.workers.run("Reading the table", lambda _: work(), done, failed)

    def edit(self, names: list[str]) -> None:
        def save(values: Columns, roles: Roles, day_first: bool | None) -> None:
            whole = self.fields.whole
            used = Roles(*(r if r in values or r in whole.columns else "" for r in roles))
            if study and (values or used != whole.roles):
                self._perform(study, fields.set_fields(study, whole, values, used, day_first))

        study, names = self.document.study, list(dict.fromkeys(map(original, names)))
        self.with_fields(lambda: FieldsDialog(self.window, names, self.fields.whole, save).open())

    def _edit_selection(self) -> None:
        names = self.window.selected() or [self.document.name]
        if any(map(self.document.hides, names)):
            self.banners.say("Blind reading hides the fields of some of these images.")
        else:
            self.edit(names)

    def _remove(self) -> None:
        study, names = self.document.study, {name: name for name in self.fields.visible.columns}
        if study and (name := choose(self.window, "Remove a field", REMOVAL, names)):
            self._perform(study, fields.remove_field(study, name))

    def _choose(self) -> None:
        kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in (*SUFFIXES, '.txt'))})"
        start = str(self.document.study.folder) if self.document.study else ""
        if path := QFileDialog.getOpenFileName(self.window, TITLE, start, kinds)[0]:
            self.read(Path(path))

    def _look_for_table(self) -> None:
        self.banners.dismiss("table", "table_offer")
        if study := self.document.study:
            self.fields.lane.submit(partial(_new_table, study), partial(self._offer, study))

    def _offer(self, study: Study, table: Table | None) -> None:
        if table and study is self.document.study and not self.document.blind:
            decline = partial(self.fields.lane.submit, partial(_decline, study, table.path.name))
            self.banners.say(
                f"{table.path.name} describes {len(table.images):,} of these images. Its columns "
                "can be used to search, sort and group them.",
                "table_offer",
                {"Import…": partial(self.read, table.path), "No, thanks": decline},
            )

    def _show(self, study: Study, table: Table) -> None:
        if not table.columns:
            self.banners.say(f"{table.path.name} has nothing but the images' names.", "table")
        elif study is self.document.study:
            confirmed, blind = partial(self._import, study, table), self.document.blind
            ImportTableDialog(self.window, table, self.fields.whole, confirmed, blind=blind).open()

    def _import(
        self, study: Study, table: Table, roles: Roles, day_first: bool | None = None
    ) -> None:
        def done(step: Step) -> None:
            if self._perform(study, step):
                self.banners.dismiss("table", "table_offer")
                what = counted(len(table.columns), "field"), counted(len(table.images), "image")
                self.banners.say("Imported {} for {}.".format(*what))

        def failed(error: Exception) -> None:
            if isinstance(error, fields.AmbiguousDates):
                ask_date_order(self.window, error, partial(self._import, study, table, roles))
            else:
                self.workers.report(error)

        work = partial(fields.import_table, study, table, roles, day_first)
        self.workers.run("Importing the table", lambda _: work(), done, failed)

    def _perform(self, study: Study, step: Step) -> bool:
        if is_open := study is self.document.study:
            self.document.change(lambda session: session.perform(step))
        return is_open


def _new_table(study: Study) -> Table | None:
    """The best table beside the images that has been neither imported nor declined."""
    known = {*fields.imported_files(study), *about_folder(study.folder).get("declined_tables", ())}
    return next((one.table for one in fields.tables_beside(study.folder, study.names, known)), None)


def _decline(study: Study, name: str) -> None:
    declined = about_folder(study.folder).get("declined_tables", [])
    remember_folder(study.folder, declined_tables=[*declined, name])
