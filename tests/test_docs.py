import re
import shlex


def test_the_commands_and_the_python_in_the_manual_work(request, run, tmp_path, monkeypatch):
    page = (request.config.rootpath / "docs" / "commands.md").read_text("utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    monkeypatch.chdir(tmp_path)
    assert len(commands) > 10
    for command in commands:
        status, _, error = run(*shlex.split(command)[1:])
        assert status == 0, f"{command}: {error}"
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["outline"].distance((412.5, 500)) < 0.01


def test_every_link_in_the_manual_leads_somewhere(request):
    root = request.config.rootpath
    pages = [*root.glob("*.md"), *root.glob("docs/*.md"), *root.glob("resources/guide/*.md")]
    links = [
        (page.parent / file if file else page, heading)
        for page in pages
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, part) for file, part in links if part and part not in anchors(file)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
