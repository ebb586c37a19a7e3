"""Takes the README's screenshots from the running product: `python -m benchmarks.pictures`.

With `--every FOLDER` it takes every page instead, at desktop and phone widths and in both themes, and prints what
an accessibility check finds in each.
"""

import argparse
import itertools
from datetime import timedelta
from pathlib import Path

from automations.checks import reporting
from automations.notebooks import notes
from benchmarks import showcase
from benchmarks.workspace import using, workspace
from bot.main import stage_builtins
from tests.bot.web.browser import DESKTOP, PHONE, barriers, chromium, sign_in
from tests.bot.web.visitor import serve
from tests.standins.model import Model

IMAGES = Path(__file__).parents[1] / "docs/images"


def paths(daybook, lead):
    digest, check = (daybook.runs(name)[0] for name in ("Support digest", "Supplier VAT IDs"))
    daybook.call(reporting.render, lead, check.id)
    support, plans = (daybook.call(notes.notebook, lead, name).id for name in ("#support", "Plans"))
    return {
        "chat": "/",
        "automations": "/automations",
        "week": "/automations/week",
        "builtins": "/automations/builtins",
        "automation": f"/automations/{digest.automation}",
        "versions": f"/automations/{digest.automation}/versions",
        "form": f"/automations/{digest.automation}/edit",
        "check-form": f"/automations/{check.automation}/edit",
        "run": f"/runs/{digest.id}",
        "check": f"/runs/{check.id}",
        "pdf": f"/runs/{check.id}?view=pdf",
        "notebooks": "/notebooks",
        "notes": f"/notebooks/{support}",
        "sources": f"/notebooks/{plans}/sources",
        "search": "/search?q=footer",
        "data": "/data",
        "owners": "/owners",
        "people": "/owners/people",
        "connections": "/owners/connections",
        "audit": "/owners/audit",
    }


def take(page, address, pages, folder):
    page.get_by_label("Message", exact=True).fill(showcase.REQUEST)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve").wait_for()
    if folder is None:
        for name in ("chat", "automations", "notes", "check"):
            page.goto(address + pages[name])
            page.screenshot(path=IMAGES / f"{name}.png")
        return
    for (name, path), size in itertools.product(pages.items(), (DESKTOP, PHONE)):
        page.set_viewport_size(size)
        page.goto(address + path)
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            page.screenshot(path=folder / f"{name}-{size['width']}-{theme}.png", full_page=True)
            print(name, size["width"], theme, barriers(page) or "no serious barrier", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=Path, metavar="FOLDER")
    folder = parser.parse_args().every
    settings = {"PORT": "0", "DAYBOOK_EMBEDDINGS": "off"}
    with Model() as model, workspace(using(model) | settings) as (daybook, slack):
        daybook.offset = -timedelta(days=len(showcase.MISSING))
        address = serve(daybook, "scheduler", "worker")
        daybook.run(stage_builtins(daybook.opened))
        lead = showcase.fill(daybook, slack, model)
        with chromium() as browser:
            page = browser.new_page(viewport=DESKTOP, device_scale_factor=1 if folder else 1.5)
            sign_in(page, daybook, lead)
            take(page, address, paths(daybook, lead), folder)


if __name__ == "__main__":
    main()
