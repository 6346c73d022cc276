import shutil
from dataclasses import replace

import pytest

from dermotrace.models.training import data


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
    training, held = data.hold_out(folder, samples)
    assert (len(training), len(held)) == (21, 2)
    assert not {patients[s.name] for s in training} & {patients[s.name] for s in held}
