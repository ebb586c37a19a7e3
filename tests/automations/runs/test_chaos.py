from benchmarks.chaos.trial import Plan, trial


async def test_no_slot_note_charge_or_post_is_lost_or_doubled_under_faults():
    tally, wrong = await trial(Plan(seed=1, automations=60, firings=1, spread=3, gap=0.3, hurried=True))

    assert wrong == []
    assert tally["slots ran"] == 60
    assert tally["workers killed"] and tally["Redis killed"]
