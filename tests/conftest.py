import errno
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("QT_SCALE_FACTOR", "1.5")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("DERMOTRACE_EXAMPLES", 40)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("DERMOTRACE_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("DERMOTRACE_TEST_DATA")):
        pytest.skip("DERMOTRACE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """24 generated pairs, which no test may change."""
    from dermotrace.core.images.synthetic import write_demo

    write_demo(folder := tmp_path_factory.mktemp("synthetic"), count=24, size=(400, 300))
    return folder


@pytest.fixture
def clinic(synthetic, tmp_path):
    """A folder of four images in images/, with their masks in masks/."""
    for kind in ("images", "masks"):
        (tmp_path / "clinic" / kind).mkdir(parents=True)
        for path in sorted((synthetic / kind).iterdir())[:4]:
            shutil.copy2(path, tmp_path / "clinic" / kind)
    return tmp_path / "clinic"


@pytest.fixture
def images(clinic):
    return clinic / "images"


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and gives its status, stdout and stderr."""
    from dermotrace.app.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """The pretrained encoders, downloaded once. They are wanted only where real data is too."""
    pytest.importorskip("transformers")
    if not os.environ.get("DERMOTRACE_TEST_DOWNLOADS"):
        pytest.skip("DERMOTRACE_TEST_DOWNLOADS is not set")
    from dermotrace.models.encoders import ENCODERS

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DERMOTRACE_HOME", str(folder := tmp_path_factory.mktemp("encoders")))
        for encoder in ENCODERS.values():
            encoder.get()
    return folder / "encoders"


@pytest.fixture
def pretrained(encoders, home):
    shutil.copytree(encoders, home / "encoders", copy_function=os.link)


@pytest.fixture
def wide_clinic(synthetic, tmp_path):
    """24 images. On all but the first three, Ann has accepted an outline with a wide margin."""
    from dermotrace.core import Outline, read_mask
    from dermotrace.core.study.study import Study

    from making import put

    study = Study(shutil.copytree(synthetic / "images", tmp_path / "wide"), "Ann")
    for name, mask in list(zip(study.names, sorted((synthetic / "masks").iterdir()), strict=True))[
        3:
    ]:
        outline = Outline.from_mask(read_mask(mask))
        put(study, name, outline.with_shape(outline.shape.simplify(1).buffer(0.3 * outline.radius)))
    return study.folder


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    """The bundled model with a threshold that makes it draw far too tight."""
    from dataclasses import replace

    from dermotrace.models import library
    from dermotrace.models.model import Model

    model = Model.load(library.find("msfnet").path)
    model.card = replace(model.card, threshold=model.card.threshold + 4)
    (path := tmp_path_factory.mktemp("model") / "tight.safetensors").write_bytes(model.to_bytes())
    return path


@pytest.fixture
def read_only(monkeypatch):
    """A set of folders in which no file can be made. Permissions would not stop root."""
    folders, touch = set(), Path.touch

    def refuse(path, *arguments, **options):
        if path.parent in folders:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        touch(path, *arguments, **options)

    monkeypatch.setattr(Path, "touch", refuse)
    return folders


@pytest.fixture(scope="session")
def small_weights():
    """The bundled model with a smaller input and one look, which is quick."""
    from dataclasses import replace

    from dermotrace.models import library
    from dermotrace.models.model import Model

    model = Model.load(library.find("msfnet").path)
    model.card = replace(model.card, size=(64, 80), zoom=False, flips=False)
    return model.to_bytes()
