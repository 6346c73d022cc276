import tomllib
from collections import Counter

PARTS = ("core", "models", "app", "resources")


def test_no_folder_has_more_than_twenty_modules(request):
    root = request.config.rootpath
    modules = (path for part in (*PARTS, "tests") for path in (root / part).rglob("[!_]*.py"))
    counts = Counter(path.parent.relative_to(root).as_posix() for path in modules)
    assert "core/study" in counts
    assert {folder: count for folder, count in counts.items() if count > 20} == {}


def test_every_package_is_listed_for_the_build(request):
    root = request.config.rootpath
    listed = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {path.parent for part in PARTS for path in (root / part).rglob("*.py")}
    found = {".".join(("dermotrace", *folder.relative_to(root).parts)) for folder in folders}
    assert set(listed["packages"]) == found
