"""Shapes, files and work for tests."""

import json
import os

import numpy as np
import pytest
import shapely
from PIL import Image
from pydicom import Dataset, uid

from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.synthetic import VISITS, write_visits
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.revising import revise
from dermotrace.core.study.scales import copied_scales

posix_only = pytest.mark.skipif(
    os.name == "nt", reason="needs links, permissions or file names that Windows lacks"
)
SIZE = (400, 300)
FIRST, SECOND, THIRD, FOURTH = (f"synthetic_{n:02d}.jpg" for n in range(1, 5))


def disc(x=200, y=150, radius=60, size=SIZE):
    return Outline.empty(size).with_shape(shapely.Point(x, y).buffer(radius, quad_segs=64))


def ring(size=SIZE):
    return Outline.empty(size).with_shape(disc(radius=80).shape - disc(radius=25).shape)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array.astype(np.uint8) * 255 if array.dtype == bool else array).save(
        path, **options
    )
    return path


def save_dicom(path, pixels, colours="RGB", bits=8, **attributes):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.DermoscopicPhotographyImageStorage, "DMS"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.set_pixel_data(pixels, colours, bits)
    dataset.update(attributes)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def put(study, name, outline, state=State.ACCEPTED, proposal=None, **facts):
    """Save one revision, as the window would."""
    revision = Revision(
        tool="Test", state=state, draft="", saw_proposal=proposal is not None, **facts
    )
    work = revise(study, study.identify(name), revision, Draft(outline), proposal)
    study.save()
    return work


def two_lesions_twice(folder):
    """The images of a lesion that grew by 15% in area, and of one that did not."""
    write_visits(folder, (640, 480), [VISITS[n] for n in (0, 1, 2, 4)])
    return folder / "images"


def copy_scale(study, source, targets):
    """As the window does. Gives how many images took the scale, and why the others did not."""
    copies, problems = copied_scales(study, source, targets)
    ReadingSession(study).add("Copy the scale", copies)
    return len(copies), problems


def outline_of(study, name, reader=None):
    work = study.work(name, reader)
    return work.draft(work.latest).outline


def cone(x=200, y=150, radius=60, size=SIZE):
    """Logits at half size that are zero on a circle."""
    rows, columns = np.mgrid[: size[1] // 2, : size[0] // 2] * 2 + 1
    return ((radius - np.hypot(columns - x, rows - y)) / 4).astype(np.float32)


def write_recipe(folder, **settings):
    """A training recipe that takes a moment."""
    quick = {"base": "msfnet", "size": [32, 48], "epochs": 2, "batch": 4, "checks": 1}
    lines = (
        f"{name} = {json.dumps(value)}"
        for name, value in (quick | settings).items()
        if value is not None
    )
    (path := folder / "quick.toml").write_text("\n".join(lines))
    return path
