"""Daybook as it is installed: from a built wheel and from a git URL, each in a new environment outside the checkout.

    python -m benchmarks.crosschecks.installed

It uses HEAD, and needs uv and git. In each environment it imports every module, and then takes a request from
words to a note, and a data check to its PDF, against the scripted model and the embedded Redis.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from tests.agent.chat.scripts import drafts
from tests.harness import FOREIGN
from tests.standins.model import Model

ROOT = Path(__file__).parents[2]
PACKAGES = ("agent", "automations", "bot", "jobs", "prompts")
SECONDS = 300
IMPORT_ALL = f"""
import importlib, pkgutil
for name in {PACKAGES}:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""
RULE = {"name": "Any", "sql": "SELECT count(*) FROM orders", "comparison": ">", "limit": 5}
CHECK = {"name": "Orders", "check": {"goal": "Few orders.", "rules": [RULE], "template": "default"}}


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=SECONDS, **options
    ).stdout


def check_contents(clone, wheel, sdist):
    tracked = set(run("git", "ls-files", cwd=clone).splitlines())
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {name for name in tracked if name.partition("/")[0] in PACKAGES}
    assert packed == wanted, packed ^ wanted
    with tarfile.open(sdist) as archive:
        source = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    assert wanted <= source <= tracked, (wanted - source, source - tracked)
    print(f"The wheel has the packages' {len(packed)} files, and the sdist only tracked ones.")


def try_out(folder, requirement):
    folder.mkdir()
    run("uv", "venv", "-q", "-p", sys.executable, folder / "env")
    run("uv", "pip", "install", "-q", "-p", folder / "env", requirement)
    (folder / "roadmap.md").write_text("The mobile app ships in March.")
    (folder / "orders.csv").write_text("id,total\n1,2\n")
    with Model() as model:
        env = {name: value for name, value in os.environ.items() if not name.startswith((*FOREIGN, "PYTHON"))}
        env |= {"DAYBOOK_HOME": str(folder / "home"), "DAYBOOK_EMBEDDINGS": "off"}
        env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key, "DAYBOOK_MODEL": "scripted"}

        def daybook(*arguments, input=""):
            return run(folder / "env/bin/daybook", *arguments, input=input, env=env, cwd=folder)

        run(folder / "env/bin/python", "-c", IMPORT_ALL, env=env, cwd=folder)
        model.script(drafts(notebook="team", save_to="Digests"), "It ships in March.")
        lines = [
            "/add team roadmap.md",
            "every weekday at 9, summarise team into Digests",
            "approve",
            "run now",
        ]
        assert "It ships in March." in (said := daybook(input="\n".join(lines))), said
        assert "mobile app" in model.requests[-1].text
        assert "March" in json.loads(daybook("notes", "Digests", "--json"))[0]["text"]
        daybook("dataset", "add", "orders.csv")
        daybook("import", "-", input=json.dumps(CHECK))
        daybook("pdf", json.loads(daybook("run", "Orders", "--wait", "--json"))["id"], "-o", "report.pdf")
        assert (folder / "report.pdf").read_bytes().startswith(b"%PDF")
    print(f"From the {folder.name}: every module imports, and the digest and the check ran.")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, clone = Path(name), Path(name, "clone")
        run("git", "clone", "-q", ROOT, clone)
        run("uv", "build", "-q", "-o", folder / "dist", cwd=clone)
        (wheel,), (sdist,) = folder.glob("dist/*.whl"), folder.glob("dist/*.tar.gz")
        check_contents(clone, wheel, sdist)
        try_out(folder / "wheel", wheel)
        try_out(folder / "repository", f"git+{clone.as_uri()}")


if __name__ == "__main__":
    main()
