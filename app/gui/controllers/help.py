"""The Help menu."""

from functools import partial

from dermotrace.app.gui.common.declarations import Action, Declarations
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.dialogs import help as dialogs


class HelpController(Controller):
    def actions(self) -> Declarations:
        window, place = self.window, "Help/help"
        for page, text, keys in (
            ("guide", "Guide", "F1"),
            ("clinic", "In the clinic", ""),
            ("studies", "Running a study", ""),
        ):
            show = partial(dialogs.show_guide, window, f"{page}.md")
            yield Action(page, text, show, place, keys=keys)
        yield Action(
            "keys",
            "Keys",
            lambda: dialogs.show_keys(window, window.commands.values()),
            place,
            keys="?",
        )
        yield Action("self_check", "Self-check", self._self_check, place)
        yield Action("about", "About Dermotrace", partial(dialogs.show_about, window), place)

    def _self_check(self) -> None:
        def work(_: object) -> str:
            from dermotrace.app.doctor import examine

            return examine()[0]

        self.workers.run("Checking", work, partial(dialogs.show_self_check, self.window))
