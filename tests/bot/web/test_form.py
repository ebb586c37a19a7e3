from typing import Annotated

from automations.drafts.form.state import FormState
from automations.model.definition.check import Check
from automations.model.definition.fields import About, described
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import SETTINGS, Trigger
from automations.model.workspace.credits import Catalogue
from automations.store.context import system_clock
from automations.support.values import Frozen
from bot.web.form.controls import Fields
from bot.web.form.sections import sheet
from tests.automations.checks.suppliers import COUNT, Suppliers
from tests.automations.drafts.test_fields import NEEDS, OF_A_CHECK, OF_A_SPEC, OF_A_TASK, OF_A_TRIGGER, spec
from tests.bot.web.visitor import Visitor, serve


def samples():
    for name in described(Task):
        yield (
            f"tasks.0.{name}",
            {"tasks": [{"instruction": "Go.", **NEEDS.get(name, {}), name: OF_A_TASK[name]}]},
        )
    for name in described(Check):
        yield f"check.{name}", {"check": {"goal": "Look.", name: OF_A_CHECK[name]}}
    for name in described(Trigger):
        on = next((on for on, own in SETTINGS.items() if name in own), "webhook")
        given = {"on": on, **dict.fromkeys(SETTINGS[on][:1], "inbox"), name: OF_A_TRIGGER[name]}
        yield f"trigger.{name}", {"trigger": given}
    for name in described(Spec).keys() - {"tasks", "check", "lane"}:
        yield name, {name: OF_A_SPEC[name]}


def test_every_field_has_an_input_that_gives_back_what_it_shows():
    now = system_clock()
    for path, fields in samples():
        form = FormState.unfilled("edit", "")
        form.load(before := spec(**fields), now)
        controls = sheet(form, Catalogue()).controls

        for control in controls:
            control.take(control.shown)

        assert any(f"{one.name}.".startswith(f"{path}.") for one in controls), path
        assert form.read(now).spec == before, path


def test_a_field_with_parts_of_its_own_or_of_no_known_kind_is_drawn_all_the_same():
    class Shift(Frozen):
        hours: Annotated[int, About("Hours", "number")]

    class Rota(Frozen):
        shifts: Annotated[tuple[Shift, ...], About("Shifts", "own")] = ()
        spare: Annotated[Shift | None, About("Spare", "own")] = None
        weights: Annotated[dict[str, int], About("Weights", "own")] = {}  # noqa: RUF012

    fields = Fields(data := {})
    for group in fields.group(Rota, "").folded[:2]:
        next(iter(group.commands.values()))()
    for control, text in zip(fields.group(Rota, "").controls, ("8", "4", '{"a": 1}'), strict=True):
        control.take([text])

    assert Rota.model_validate(data) == Rota(shifts=[{"hours": 8}], spare={"hours": 4}, weights={"a": 1})


def test_faults_are_beside_their_fields_nothing_is_lost_and_it_is_saved_once(daybook, slack, team):
    serve(daybook)
    person = Visitor(daybook, "@editor").open("/automations/new")
    person.enter(tasks__0__instruction="First <b>", tasks__0__channels="#nowhere", max_retries="many")
    person.press("Add a task")
    person.enter(tasks__1__instruction="Second").press("Move task 2 up")
    person.enter(schedule__repeat="words").press("Save")
    person.enter(schedule__words="now and then").press("Save")

    assert person.fault("name") == "This is needed."
    assert person.fault("max_retries") and person.fault("schedule.words")
    assert person.input("max_retries").value == "many"
    person.enter(name="Two steps", max_retries="", schedule__words="Fridays at 4pm").press("Save")
    assert "can't find #nowhere" in person.fault("tasks.1.channels")
    person.press("Edit as JSON")
    text = person.input("json_text").value
    person.enter(json_text=text[:-3]).press("Back to the form")
    assert "JSON" in person.sees and person.input("json_text").value.strip() == text[:-3].strip()
    person.enter(json_text=text.replace("#nowhere", "#support")).press("Back to the form")
    page = person.page
    assert "Saved as version 1" in person.press("Save")["notice"]
    saved = daybook.show("Two steps")
    assert [task.instruction for task in saved.spec.tasks] == ["Second", "First <b>"]
    assert (saved.spec.tasks[1].channels[0].id, saved.spec.max_retries) == (team.support, 2)
    assert (saved.next_run.weekday(), saved.spec.schedule.timezone) == (4, "Europe/Berlin")
    person.page = page
    assert "already been submitted" in person.press("Save")["html"]


def test_a_change_made_meanwhile_is_not_overwritten_and_menus_keep_secrets(daybook, slack, team):
    serve(daybook)
    path = f"/automations/{daybook.save().id}/edit"
    one, other = Visitor(daybook, "@editor").open(path), Visitor(daybook, "@owner").open(path)

    one.enter(name="Mine", trigger__on="message").press("Save")
    assert "needs a channel" in one.sees
    one.enter(trigger__channel="#support").press("Save")
    other.enter(name="Theirs").press("Save")

    assert daybook.show("Mine").spec.trigger.channel.id == team.support
    assert other.input("name").value == "Theirs"
    other.press("Load the latest")
    assert other.input("name").value == "Mine"
    offered = [
        [found["text"] for found in who.http.get("/options?source=%23&q=se").json()] for who in (one, other)
    ]
    assert offered == [["#secret"], []]


def test_a_check_is_tested_and_a_device_automation_saved_from_the_form(daybook):
    serve(daybook, "worker")
    Suppliers(daybook).missing(1)
    person = Visitor(daybook).open("/automations/new?kind=check")
    person.enter(name="VAT", check__goal="Suppliers need a VAT ID.").press("Add a rule")
    person.enter(
        check__rules__0__name="None", check__rules__0__sql="SELECT nope", check__rules__0__limit="2.5"
    )

    person.press("Test")
    assert "cannot be used" in person.fault("check.rules.0.sql")
    person.enter(check__rules__0__sql=COUNT).press("Test")

    assert next(one for one in person.drawings() if "Healthy" in one)
    assert daybook.cli("list", "--json") == []
    person.open("/automations/new").enter(name="Tidy", tasks__0__instruction="Tidy up.", lane="device").press(
        "Save"
    )
    assert daybook.show("Tidy").spec.lane == "device"
