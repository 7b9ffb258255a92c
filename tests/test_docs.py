"""The examples in the README and the manual.

Each page's `python` blocks, and the `viewfill` lines of its `sh` blocks, run in order in a folder that holds the demo's
pictures. Commands that need a server, a data set or trained networks are only parsed: their own tests run them. A block
that cannot run here follows a line `<!-- not run: the reason -->`.
"""

import re
import shlex
import shutil
from importlib import resources
from pathlib import Path

import pytest

from viewfill.cli import main
from viewfill.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\s*)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SELF_CONTAINED = {"demo", "fill", "clean", "extend", "texture", "align"}
NEEDS_NETWORKS = {"3dfill", "--depth", "--weights"}


def commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.removeprefix("$ ").startswith("viewfill "):
            # A shell variable stands for an address, a port or a path, and a number passes for any of them.
            yield shlex.split(re.sub(r"\$\w+", "1", line.removeprefix("$ ")), comments=True)[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(resources.files("viewfill") / "demo_pair", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for not_run, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not not_run:
            exec(compile(code, page.name, "exec"), namespace)
        for arguments in commands(code) if language in ("sh", "bash", "console") else ():
            if not_run or arguments[0] not in SELF_CONTAINED or NEEDS_NETWORKS & set(arguments):
                build_app().parse_args(arguments, exit_on_error=False)
            else:
                assert main(arguments) == 0, shlex.join(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
