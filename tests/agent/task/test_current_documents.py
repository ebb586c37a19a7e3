"""A notebook's URLs and folders are read again before a run."""

import shutil

import pytest

NEW = {"instruction": "Say what is new.", "notebook": "Docs", "only_new": True}


@pytest.fixture
def following(daybook, site, on_schedule, model):
    daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host
    model.responder = "News."

    def follow(*paths):
        daybook.cli("source", "add", "Docs", *paths)
        daybook.save(tasks=[NEW], schedule={"when": "hourly"}, max_retries=0)
        on_schedule()

    return follow


def test_a_folders_changes_and_new_files_are_reported_once_and_a_removed_file_stays_out(
    daybook, following, on_schedule, model, tmp_path
):
    (folder := tmp_path / "plans").mkdir()
    for name in ("launch", "private"):
        (folder / f"{name}.md").write_text(f"The {name} is in May.")
    following(folder)
    daybook.cli("source", "remove", "Docs", "private.md", input="y\n")

    (folder / "launch.md").write_text("The launch is in June.")
    (folder / "hiring.md").write_text("We need a joiner.")
    (tmp_path / "outside.md").write_text("A secret.")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    changed, after = on_schedule(), on_schedule()
    shutil.rmtree(folder)
    away = on_schedule()

    asked = model.requests[-1].last
    assert (changed.quiet, after.quiet, away.quiet) == (False, True, True)
    assert "+ The launch is in June." in asked and "The new document plans/hiring.md" in asked
    assert "private" not in asked and "secret" not in asked
    assert "no newer version of the folder plans (This worker cannot reach it)" in away.results[0].read


def test_a_url_is_read_again_and_neither_its_clock_nor_a_wall_is_a_version(
    following, on_schedule, site, model
):
    def publish(days, checked):
        return site.add("/terms", f"Goods can be returned within {days} days.</p><p>Page generated {checked}")

    following(publish(30, "09:00:01"))

    publish(30, "10:00:02")
    ticked = on_schedule()
    site.add("/terms", "Please verify that you are human.")
    walled = on_schedule()
    publish(14, "12:00:04")
    changed, after = on_schedule(), on_schedule()

    assert (ticked.quiet, walled.status, changed.quiet, after.quiet) == (True, "failed", False, True)
    assert "+ Goods can be returned within 14 days." in model.requests[-1].last
    assert "human" not in model.requests[-1].last
