"""Which image each outline that was found is for, and who drew it."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.formats.found import Found
from dermotrace.core.formats.importing.sources import Sources
from dermotrace.core.images.file_names import name_key, place_of, prefix_of, stem, without_role
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class Match:
    """`file` is for messages. `marks` are the parts of its name that may say who drew it."""

    image: str
    found: Found
    file: str
    marks: tuple[str, ...]


class Matching:
    """Each outline ends up among the `matches`, or is named in the `problems`."""

    def __init__(self, study: Study, sources: Sources) -> None:
        self._study, self._sources = study, sources
        self.matches: list[Match] = []
        self.problems: list[str] = []
        names = set(study.names)
        waiting = []
        for own, found in sources.found:
            if image := next((name for name in self._possible_names(found) if name in names), None):
                self._add(image, found)
            elif len(images := self._by_uid.get(found.uid, ()) if found.uid else ()) == 1:
                self._add(next(iter(images)), found)
            else:
                waiting.append((_slashed(found.image) or own, found))
        unmatched = self._pair([pair for pair in waiting if not pair[1].attribute])
        unmatched += self._pair([pair for pair in waiting if pair[1].attribute])
        renamed = [(_slashed(f.mentions).rpartition("/")[2], f) for f in unmatched if f.mentions]
        for found in [*(f for f in unmatched if not f.mentions), *self._pair(renamed)]:
            self.problems.append(self._no_image(found))

    def _possible_names(self, found: Found) -> list[str]:
        """What the file's name for its image may be in the study.

        It is tried as a path from the file, from the study's subfolder that is named like the
        file's own, and from the study's folder.
        """
        if not found.image:
            return []
        relative = found.image.replace("\\", "/")
        beside = Path(os.path.normpath(found.path.parent.resolve() / relative))
        inside = beside.is_relative_to(self._study.folder)
        names = [
            beside.relative_to(self._study.folder).as_posix() if inside else "",
            prefix_of(self._sources.name_of(found)) + relative,
        ]
        # A backslash is part of the name only if an image is really called so.
        return [*names, found.image] if relative == found.image else [found.image, *names]

    def _pair(self, named: list[tuple[str, Found]]) -> list[Found]:
        """Match outlines with images by name. Returns those that fit no image."""
        groups: dict[str, list[Found]] = defaultdict(list)
        for name, found in named:
            is_image = found.image or found.mentions.endswith(name)
            known = not is_image or self._is_file_name(name)
            groups[f"{name}.png" if known or "." not in name else name].append(found)
        pairing, used = Pairing(self._study.names, groups), set()
        for image in self._study.names if groups else ():
            used.update(pairing.fitting(image))
            try:
                for name in pairing.candidates(image):
                    for found in groups[name]:
                        self._add_if_sure(image, found, pairing.tag_of(name))
            except UserError:
                for name in pairing.fitting(image):
                    self.problems += [self._in_doubt(f, pairing.fitted(name)) for f in groups[name]]
        return [found for name, group in groups.items() if name not in used for found in group]

    def _add_if_sure(self, image: str, found: Found, tag: str) -> None:
        """Accept a match by name, unless the file's UID or `imagePath` is another image's."""
        file, mentioned = self._sources.name_of(found), name_key(stem(_slashed(found.mentions)))
        own = self._uids.get(image) if found.uid else ""
        if found.uid and (own not in (None, "", found.uid) or (not own and self._is_shared(found))):
            self.problems.append(self._no_image(found))
        elif mentioned in self._stems and not self._is_called(image, mentioned):
            self.problems.append(
                f"{file} is named after {image}, but says that it was drawn on {found.mentions}. "
                "Rename it, or open it in labelme and save it again."
            )
        else:
            self._add(image, found, tag)

    def _add(self, image: str, found: Found, tag: str = "") -> None:
        file = self._sources.name_of(found)
        home = place_of(image)
        folders = [f for f in file.split("/")[:-1] if without_role(f) not in ("", *home)]
        marks = (*folders, found.path.stem if found.image else tag, found.annotator)
        self.matches.append(Match(image, found, file, tuple(filter(None, marks))))

    def _no_image(self, found: Found) -> str:
        file, folder = self._sources.name_of(found), self._study.folder.name
        if found.uid:
            return (
                f"{file} refers to another image than any in {folder}: the one with the UID "
                f"{found.uid}. Add that image to the folder."
            )
        subject = f"{found.image}, in {file}," if found.image else file
        return f"{subject} matches no image in {folder}. Give it the name of its image."

    def _in_doubt(self, found: Found, images: list[str]) -> str:
        file = self._sources.name_of(found)
        subject = f"{found.image}, in {file}," if found.image else file
        return (
            f"{subject} could be for {' or for '.join(images[:2])}. Give it the subfolder and the "
            f"whole name of its image, as in {images[0]}{'' if found.image else found.path.suffix}."
        )

    def _is_file_name(self, name: str) -> bool:
        """Whether an image has this very name. If not, it may have been saved in another format."""
        return name_key(name.rpartition("/")[2]) in self._files

    def _is_shared(self, found: Found) -> bool:
        """Whether a SEG is for several images, so that its name cannot stand for one."""
        return len(self._uids_in[found.path]) > 1

    @staticmethod
    def _is_called(image: str, key: str) -> bool:
        return key in (name_key(stem(image)), name_key(image.rpartition("/")[2]))

    @cached_property
    def _files(self) -> set[str]:
        return {name_key(name.rpartition("/")[2]) for name in self._study.names}

    @cached_property
    def _stems(self) -> set[str]:
        return {name_key(stem(name)) for name in self._study.names}

    @cached_property
    def _uids(self) -> dict[str, str]:
        return {name: head.uid for name, head in each(self._study.names, self._study.header, [])}

    @cached_property
    def _by_uid(self) -> dict[str, list[str]]:
        images = defaultdict(list)
        for name, uid in self._uids.items():
            images[uid].append(name)
        return images

    @cached_property
    def _uids_in(self) -> dict[Path, set[str]]:
        uids = defaultdict(set)
        for _, found in self._sources.found:
            uids[found.path].add(found.uid)
        return uids


def _slashed(name: str) -> str:
    """A path from any computer, with `/` and without the dots that lead to it."""
    return "/".join(
        p for p in name.strip().replace("\\", "/").split("/") if p not in ("", ".", "..")
    )
