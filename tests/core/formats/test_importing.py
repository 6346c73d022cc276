import gzip
import json
import random
import shutil
import struct

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import settings
from pydicom.sr.codedict import codes

from dermotrace.core import UserError, compare
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.importing.plan import Plan
from dermotrace.core.images import mask_png
from dermotrace.core.storage.records import Origin
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, SIZE, disc, outline_of, save, save_dicom

CORNERS = [[40, 30], [140, 30], [140, 90], [40, 90]]
RULER = [[300, 280], [390, 280], [390, 290], [300, 290]]
MASK = np.zeros(SIZE[::-1], bool)
MASK[30:90, 40:140] = True
STEM = FIRST.removesuffix(".jpg")


@pytest.fixture
def study(images):
    return Study(images, "Ann")


@pytest.fixture
def given(tmp_path):
    (tmp_path / "given").mkdir()
    return tmp_path / "given"


def put_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            save(folder / name, content)
        else:
            text = json.dumps(content) if isinstance(content, dict | list) else content
            (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def shape(points=CORNERS, kind="polygon", label="lesion"):
    return {"label": label, "shape_type": kind, "points": points}


def labelme(*shapes, name=STEM, image=None):
    size = {"imageWidth": 400, "imageHeight": 300}
    return {f"{name}.json": {"shapes": list(shapes), "imagePath": image or f"{name}.jpg", **size}}


def coco(*segmentations, names=(FIRST,), labels=("lesion",), places=None):
    """`places` has the numbers of each segmentation's image and label."""
    places = places or [(0, 0)] * len(segmentations)
    document = {
        "images": [
            {"id": n, "file_name": name, "width": 400, "height": 300}
            for n, name in enumerate(names)
        ],
        "categories": [{"id": n, "name": label} for n, label in enumerate(labels)],
        "annotations": [
            {"image_id": image, "category_id": label, "segmentation": segmentation}
            for segmentation, (image, label) in zip(segmentations, places, strict=True)
        ],
    }
    return {"x.json": document}


def flat(points):
    return np.ravel(points).tolist()


def cvat(*shapes):
    image = f'<image name="{FIRST}" width="400" height="300">{"".join(shapes)}</image>'
    return {"annotations.xml": f"<annotations>{image}</annotations>"}


def studio(*results):
    size = {"original_width": 400, "original_height": 300}
    annotations = [
        {"completed_by": n, "result": [{"type": kind, "value": value, **size}]}
        for n, (kind, value) in enumerate(results, 1)
    ]
    data = {"image": f"/data/upload/3/0a1b2c3d-{FIRST}"}
    return {"project.json": [{"data": data, "annotations": annotations}]}


def studio_polygon(points=CORNERS):
    return "polygonlabels", {"points": (np.divide(points, SIZE) * 100).tolist()}


def studio_brush():
    values = np.repeat(MASK.ravel() * 255, 4)
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    bits = f"{values.size:032b}{7:05b}" + "".join(f"{n - 1:04b}" for n in (3, 4, 8, 16))
    for start, end in zip(starts, [*starts[1:], values.size], strict=True):
        for at in range(start, end, 2**16):
            bits += f"111{min(end - at, 2**16) - 1:016b}{values[start]:08b}"
    packed = np.packbits(np.array(list(bits), np.uint8)).tolist()
    return "brushlabels", {"rle": packed, "brushlabels": ["Mole"]}


def yolo(kind=0, points=CORNERS):
    return f"{kind} " + " ".join(map(str, flat(np.divide(points, SIZE)))) + "\n"


def nifti(values, x=(-1, 0, 0, 0), y=(0, -1, 0, 0)):
    """Written from the standard's table of offsets. The first axis runs fastest."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *values.shape[::-1], 1, 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 2, 8)
    struct.pack_into("<9f", header, 76, *[1] * 8, 352)
    struct.pack_into("<h", header, 254, 1)
    struct.pack_into("<12f", header, 280, *x, *y, 0, 0, 1, 0)
    header[344:348] = b"n+1\0"
    return {f"{STEM}.nii.gz": gzip.compress(header + values.astype(np.uint8).tobytes(), mtime=0)}


def nrrd(values, *lines):
    height, width = values.shape
    header = ["NRRD0004", "type: uchar", "dimension: 3", f"sizes: {width} {height} 1"]
    text = "\n".join([*header, "encoding: gzip", *lines, "", ""])
    return {f"{STEM}.seg.nrrd": text.encode() + gzip.compress(np.uint8(values).tobytes(), mtime=0)}


CVAT_POLYGON = '<polygon label="mole" points="40,30;140,30;140,90;40,90"/>'
DENSE = [[40, 30], [140, 30], [140, 90], [40, 90], [40, 33]]
NO_BOX = [[40, 30], [90, 30], [140, 30], [140, 90], [90, 90], [40, 90]]
"""The area of `CORNERS`, with too many points to be taken for a bounding box."""
RIGHT = {
    "labelme": labelme(shape(label="mole")),
    "labelme rectangle": labelme(shape(CORNERS[::2], "rectangle")),
    "labelme line strip": labelme(shape(DENSE, "linestrip")),
    "labelme box round it": labelme(shape([[30, 20], [150, 99]], "rectangle"), shape()),
    "labelme measure": labelme(shape(label="mole"), shape(RULER[:2], "line", "5 mm")),
    "labelme ruler": labelme(shape(RULER, label="ruler"), shape(label="Lésion 1")),
    "labelme cut": labelme(
        shape([[40, 30], [200, 90]], "rectangle"),
        shape([[140, 0], [250, 200]], "rectangle", "_background_"),
    ),
    "labelme renamed": labelme(shape(), name="copy", image=f"..\\old\\{FIRST}"),
    "coco flat": coco(flat(CORNERS)),
    "coco pairs": coco(CORNERS),
    "coco box": coco([], [flat(CORNERS)]),
    "coco box round it": coco([[30, 20, 150, 20, 150, 99, 30, 99]], [flat(NO_BOX)]),
    "coco ruler": coco(
        [flat(RULER)], [flat(CORNERS)], labels=("ruler", "lesion"), places=[(0, 0), (0, 1)]
    ),
    "coco windows": coco([flat(CORNERS)], names=[f"C:\\Users\\x\\{FIRST}"]),
    "coco roboflow": coco([flat(CORNERS)], names=[f"{STEM}_jpg.rf.{'0f' * 16}.jpg"]),
    "coco converted": coco([flat(CORNERS)], names=[f"{STEM}.png"]),
    "cvat": cvat(CVAT_POLYGON, '<tag label="sharp"/>'),
    "cvat mask": cvat(
        '<mask label="a" rle="100, 6000" left="40" top="29" width="100" height="61"/>'
    ),
    "studio polygon": studio(studio_polygon()),
    "studio brush": studio(studio_brush()),
    "yolo": {f"labels/{STEM}.txt": yolo()},
    "yolo names": {f"{STEM}.txt": yolo(0, RULER) + yolo(1), "data.yaml": "names: [ruler, lesion]"},
    "nifti": nifti(MASK),
    "nifti reoriented": nifti(MASK[::-1, ::-1], (1, 0, 0, -399), (0, 1, 0, -299)),
    "nifti from numpy": nifti(MASK.T, (1, 0, 0, 0), (0, 1, 0, 0)),
    "nrrd": nrrd(MASK),
    "nrrd cropped": nrrd(
        np.vstack([np.full((60, 100), 2), np.ones((5, 100))]),
        "Segmentation_ReferenceImageExtentOffset:=40 30 0",
        *("Segment0_Name:=ruler", "Segment0_LabelValue:=1"),
        *("Segment1_Name:=lesion", "Segment1_LabelValue:=2"),
    ),
    "jpeg among named masks": {f"{STEM}.jpg": MASK, "synthetic_02_mask.png": MASK},
    "labelme's folder": {f"{STEM}_json/label.png": np.uint8(MASK)},
}


@pytest.mark.parametrize("name", RIGHT)
def test_another_tools_file_gives_the_lesion(study, given, name):
    put_files(given, RIGHT[name])
    assert import_outlines(study, given).problems == []
    assert np.array_equal(outline_of(study, FIRST).to_mask(), MASK)


def test_a_square_part_of_a_coco_outline_is_not_taken_for_its_box(study, given):
    files = coco([flat(NO_BOX), [200, 100, 210, 100, 210, 110, 200, 110]])
    files["x.json"]["annotations"][0]["bbox"] = [40, 30, 170, 80]
    put_files(given, files)
    assert import_outlines(study, given).notes == []
    assert outline_of(study, FIRST).to_mask().sum() == 6000 + 100


@pytest.mark.parametrize("name", ["labelme rectangle", "coco flat"])
def test_a_rectangle_that_becomes_the_lesion_is_named(study, given, name):
    put_files(given, RIGHT[name])
    assert "not just a bounding box" in import_outlines(study, given).notes[0]


def test_cvats_ellipse_is_turned_clockwise(study, given):
    put_files(given, cvat('<ellipse label="a" cx="200" cy="150" rx="90" ry="20" rotation="45"/>'))
    import_outlines(study, given)
    mask = outline_of(study, FIRST).to_mask()
    assert (mask[200, 250], mask[100, 250]) == (True, False)
    assert mask.sum() == pytest.approx(np.pi * 90 * 20, rel=0.01)


REFUSED = {
    "only a line that is not closed": labelme(shape(CORNERS[:3], "linestrip")),
    "only a point": labelme(shape(CORNERS[:1], "point"), shape(RULER, label="ruler")),
    "“spline” are not supported": labelme(shape(), shape(RULER, "spline")),
    "run from 0 to 1": labelme(shape(np.divide(CORNERS, SIZE).tolist())),
    "mostly off the image": labelme(shape(np.add(CORNERS, 900).tolist())),
    "marks only the background": labelme(shape(label="_background_")),
    "not all numbers": labelme(shape([[1, 2], [3, "x"], [5, 9]])),
    "“points” is missing": labelme({"label": "lesion"}),
    f"drawn on {SECOND}": labelme(shape(), image=SECOND),
    "“mole” and “ruler”": labelme(shape(label="mole"), shape(RULER, label="ruler")),
    "not UTF-8": {f"{STEM}.json": '{"shapes": "lésion"}'.encode("cp1252")},
    "not valid JSON at line 1": {"x.json": '{"images": ['},
    "only a box": coco(None),
    "not pairs": coco([[1, 2, 3, 4, 5, 6, 7]]),
    "mask is damaged": coco({"size": [300, 400], "counts": "o" * 10**6}),
    "mask is 300×400": coco({"size": [400, 300], "counts": [120000]}),
    "may not be the lesion": coco([flat(RULER)], labels=("ruler", "lesion")),
    "Two entries": coco(CORNERS, RULER, names=[FIRST] * 2, places=[(0, 0), (1, 0)]),
    "b.jpg, in x.json, matches no image": coco(CORNERS, names=["b.jpg"]),
    "it is only a box": {f"{STEM}.txt": "0 0.5 0.5 0.2 0.2"},
    "is 300×400": nifti(MASK.T),
    "pixels are in another file": nrrd(MASK, "data file: other.raw"),
    "“ruler”, and that may not be": labelme(shape(label="ruler")),
    "“no lesion”, and that may not be": labelme(shape(label="no lesion")),
    "only flags, “melanoma”": {f"{STEM}.json": {"shapes": [], "flags": {"melanoma": True}}},
    "key points": {"data.yaml": "kpt_shape: [2, 2]", f"{STEM}.txt": "0 .3 .4 .4 .4 .2 .3 .5 .6"},
    "cropped out of the image": nrrd(MASK[20:95, 30:130], "space origin: (30,20)"),
    "are both for the same image": {f"{STEM}.png": MASK, f"{STEM}_mask.png": disc().to_mask()},
    "Unzip it": {"masks.zip": b"PK"},
    f"{STEM}.png, for {FIRST}, is too speckled": {
        f"{STEM}.png": np.indices((300, 400)).sum(0) % 2 > 0
    },
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_gives_no_sure_outline_is_named_and_nothing_is_stored(study, given, cause):
    put_files(given, REFUSED[cause])
    (problem,) = import_outlines(study, given).problems
    assert cause in problem
    assert next(iter(REFUSED[cause])) in problem
    assert not study.works()


@pytest.mark.parametrize("inside", [False, True])
def test_a_name_in_a_subfolders_file_means_the_image_in_that_subfolder(images, given, inside):
    (images / "day2").mkdir()
    shutil.copy(images / SECOND, images / "day2" / FIRST)
    put_files((images if inside else given) / "day2", coco(CORNERS))
    import_outlines(study := Study(images), images / "day2" / "x.json" if inside else given)
    assert list(study.works()) == [f"day2/{FIRST}"]


def test_every_file_that_is_passed_over_is_named_and_another_label_is_kept(study, given, images):
    others = {"notes.txt": "Hello", "a.docx": "", "voc.xml": "<annotation/>", "b.json": {"a": 1}}
    put_files(given, RIGHT["labelme ruler"] | others | coco(names=[SECOND]))
    shutil.copy(images / SECOND, given / "photo.jpg")
    result = import_outlines(study, given)
    assert (result.count, result.problems) == (1, [])
    assert all(name in str(result.notes) for name in [*others, "photo.jpg", SECOND])
    assert [key for key, _ in study.work(FIRST).latest.labels] == ["ruler"]


def test_the_command_asks_for_the_lesions_label_and_a_ruler_alone_is_no_lesion(images, given, run):
    alone = labelme(shape(RULER, label="ruler"), name="synthetic_02")
    put_files(given, REFUSED["“mole” and “ruler”"] | alone)
    status, _, said = run("import", images, given)
    assert (status, Study(images).works()) == (1, {})
    assert "--lesion LABEL" in said
    run("import", images, given, "--lesion", "Mole")
    assert list(Study(images).works()) == [FIRST]
    assert np.array_equal(outline_of(Study(images), FIRST).to_mask(), MASK)


@pytest.mark.parametrize(
    ("files", "readers"),
    [
        ({f"{STEM}_expert.png": MASK, f"{STEM}_novice.png": disc().to_mask()}, "expert, novice"),
        ({f"m/Eva/{STEM}.png": MASK, f"m/Jo/{STEM}.png": disc().to_mask()}, "Eva, Jo"),
        (studio(studio_polygon(), studio_polygon(RULER)), "annotator 1, annotator 2"),
    ],
)
def test_several_annotators_become_several_readers(images, given, run, files, readers):
    put_files(given, files)
    status, _, said = run("import", images, given)
    assert status == 1
    assert f"--as-readers imports them for {readers}" in said
    assert run("import", images, given, "--as-readers")[0] == 0
    first, second = (outline_of(Study(images), FIRST, r).to_mask() for r in readers.split(", "))
    assert np.array_equal(first, MASK)
    assert compare(second, MASK).dice < 0.5


@pytest.mark.parametrize("form", ["png", "coco", "labelme", "dicom-seg", "nifti", "yolo"])
def test_a_models_mask_stays_a_models_through_import_and_export(study, images, given, form):
    files = {f"{STEM}.png": mask_png.encode(disc(), proposed=True), "synthetic_02.png": MASK}
    put_files(given, files)
    import_outlines(study, given)
    export(study, select(study), given.parent / "out", form)
    import_outlines(bob := Study(images, "Bob"), given.parent / "out")
    origins = [work.origin(work.latest) for work in map(bob.work, (FIRST, SECOND))]
    assert origins == [Origin.MODEL, Origin.IMPORTED]


def seg(path, sources, masks, labels=("Lesion",)):
    """`masks` is sources × height × width × labels. highdicom takes only one photograph at once."""
    segments = [
        highdicom.seg.SegmentDescription(n, label, codes.SCT.Tissue, codes.SCT.Lesion, "MANUAL")
        for n, label in enumerate(labels, 1)
    ]
    uids = highdicom.UID(), 1, highdicom.UID(), 1
    first, *others = (
        highdicom.seg.Segmentation(
            [pydicom.dcmread(source)], np.uint8([mask]), "BINARY", segments, *uids, *"abcd"
        )
        for source, mask in zip(sources, masks, strict=True)
    )
    for other in others:
        first.PerFrameFunctionalGroupsSequence += other.PerFrameFunctionalGroupsSequence
        first.PixelData += other.PixelData
        first.NumberOfFrames += other.NumberOfFrames
    first.save_as(path)
    return first


@pytest.fixture
def scans(tmp_path):
    empty = dict.fromkeys(("PatientID", "PatientName", "PatientBirthDate", "PatientSex"), "")
    empty |= dict.fromkeys(("StudyID", "StudyDate", "StudyTime", "AccessionNumber"), "")
    return [
        save_dicom(tmp_path / "scans" / name, np.full((300, 400, 3), shade, np.uint8), **empty)
        for name, shade in (("a.dcm", 90), ("b.dcm", 200))
    ]


def test_each_image_gets_its_own_frames_of_a_seg_and_no_other_label(scans, given):
    ring = disc().to_mask()
    masks = [np.dstack([ring, MASK]), np.dstack([MASK, ring])]
    seg(given / "a.dcm", scans, masks, ("Ruler", "Lesion"))
    import_outlines(study := Study(scans[0].parent), given)
    assert np.array_equal(outline_of(study, "a.dcm").to_mask(), MASK)
    assert np.array_equal(outline_of(study, "b.dcm").to_mask(), ring)


def test_a_seg_of_another_image_is_refused_whatever_it_is_called(scans, given):
    seg(given / "a_seg.dcm", scans[1:], [MASK])
    scans[1].unlink()
    result = import_outlines(Study(scans[0].parent), given)
    assert result.count == 0
    assert "a_seg.dcm refers to another image" in result.problems[0]


@pytest.mark.parametrize(("inside", "count"), [(1, 1), (200, 1), (60, 0)])
def test_a_fractional_seg_is_never_taken_for_no_lesion(scans, given, inside, count):
    dataset = seg(given / "x.dcm", scans[:1], [MASK])
    dataset.SegmentationType, dataset.MaximumFractionalValue = "FRACTIONAL", 255
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PixelData = np.uint8(MASK * inside).tobytes()
    dataset.save_as(given / "x.dcm")
    result = import_outlines(study := Study(scans[0].parent), given)
    assert (result.count, len(result.problems)) == (count, 1 - count)
    assert not count or np.array_equal(outline_of(study, "a.dcm").to_mask(), MASK)


JUNK = [None, True, -1, 0, 1e300, float("nan"), 10**30, "", "x", [], [[]], {}, [1], {"a": 1}]


def spoiled(content, chance):
    """One value swapped for junk or removed, or a few bytes changed."""
    if isinstance(content, np.ndarray):
        return content
    if isinstance(content, str | bytes):
        data = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data) or 1)
            data[at : at + chance.randint(0, 2)] = chance.choice([b"", b"9", b"-", b"e9", b"\xff"])
        return bytes(data)
    place = copy = json.loads(json.dumps(content))
    while True:
        key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
        if not (isinstance(place[key], dict | list) and place[key] and chance.random() < 0.8):
            break
        place = place[key]
    place[key] = chance.choice(JUNK)
    if chance.random() < 0.2:
        del place[key]
    return copy


@pytest.mark.parametrize("name", [name for name in RIGHT if "jpeg" not in name and "'" not in name])
def test_a_spoiled_file_gives_an_outline_or_a_message(study, given, name):
    chance = random.Random(name)
    for _ in range(settings().max_examples // 4):
        put_files(given, {file: spoiled(content, chance) for file, content in RIGHT[name].items()})
        try:
            choice = Plan.read(study, given).choose()
        except UserError as error:
            assert "Passed over" in str(error)
        else:
            assert choice.taken or choice.problems
            assert all(taken.outline().size == SIZE for taken in choice.taken)
