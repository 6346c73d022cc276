import shutil
from dataclasses import replace

import pytest

from dermotrace.core.progress import quietly
from dermotrace.core.study import holdout
from dermotrace.models.training import data
from dermotrace.models.tuning.accepted import gather
from dermotrace.models.tuning.outcome import Request


@pytest.mark.parametrize("imported", [False, True])
def test_train_keeps_each_patient_on_one_side_even_among_taught_images(
    run, synthetic, tmp_path, imported
):
    folder = shutil.copytree(synthetic, tmp_path / "set")
    samples = data.read_samples(folder, [])
    samples[16:] = [replace(sample, taught=True) for sample in samples[16:]]
    patients = {sample.name: number % 8 for number, sample in enumerate(samples)}
    table = (tmp_path if imported else folder) / "clinic.csv"
    table.write_text("file,MRN\n" + "".join(f"{name},{own}\n" for name, own in patients.items()))
    if imported:
        run("fields", folder / "images", table)
    (training,), held = data.hold_out([(folder, samples)])
    assert (len(training), len(held)) == (21, 2)
    assert not {patients[s.name] for s in training} & {patients[s.name] for s in held}


@pytest.fixture
def two_years(synthetic, tmp_path):
    """Two folders of 12 samples, and by name the patients: most have an image in each."""
    folders, patients = [], {}
    for year, first in (("2023", 0), ("2024", 12)):
        for kind in ("images", "masks"):
            (tmp_path / year / kind).mkdir(parents=True)
            for path in sorted((synthetic / kind).iterdir())[first : first + 12]:
                shutil.copy2(path, tmp_path / year / kind)
        samples = data.read_samples(tmp_path / year, [])
        own = {sample.name: f"P{n + first // 6}" for n, sample in enumerate(samples)}
        rows = "".join(f"{name},{patient}\n" for name, patient in own.items())
        (tmp_path / year / "clinic.csv").write_text(f"file,patient\n{rows}")
        folders.append((tmp_path / year, samples))
        patients |= own
    return folders, patients


def test_a_patient_in_two_folders_is_on_one_side(two_years):
    folders, patients = two_years
    (early, late), held = data.hold_out(folders)
    assert len(early) + len(late) + len(held) == 24 and max(len(early), len(late)) < 12
    assert not {patients[s.name] for s in early + late} & {patients[s.name] for s in held}


def test_the_patients_of_a_validation_folder_are_not_trained_on(two_years):
    folders, patients = two_years
    (training,), held = data.hold_out(folders[:1], folders[1:])
    assert [patients[sample.name] for sample in training] == ["P0", "P1"] and len(held) == 12


def test_a_fine_tune_holds_back_whole_patients(run, wide_clinic, tmp_path):
    names = sorted(path.name for path in wide_clinic.glob("*.jpg"))
    patients = {name: number % 7 for number, name in enumerate(names)}
    rows = "".join(f"{name},{patient}\n" for name, patient in patients.items())
    (tmp_path / "clinic.csv").write_text(f"file,patient\n{rows}")
    run("fields", wide_clinic, tmp_path / "clinic.csv")
    accepted = gather(Request((wide_clinic,), "Ann"), [], quietly)
    sides = holdout.split([one.case for one in accepted])
    training, held = ({patients[accepted[i].place[1]] for i in side} for side in sides)
    assert (len(training), len(held), training & held) == (4, 3, set())
