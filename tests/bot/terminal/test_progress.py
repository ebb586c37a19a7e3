import os
import pty
import select

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.runs import live
from tests.harness import wait_for
from tests.standins.model import Reply, call

LONG = "One two three four five six seven eight nine ten eleven twelve omega."


def test_an_answer_and_a_run_are_shown_as_they_are_written(daybook, model):
    daybook.save()
    daybook.start()
    answer, result = Reply(LONG, midway="hold"), Reply(f"Alpha {LONG} Done.", midway="hold")
    model.script(answer, call("manage", action="run", automation="Digest"), result)
    model.delay, shown = 0.3, bytearray()
    keyboard, terminal = pty.openpty()
    env = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "COLUMNS": "100", "LINES": "30"}
    daybook.spawn(stdin=terminal, stdout=terminal, stderr=terminal, env=env)

    typed = select.poll()
    typed.register(keyboard, select.POLLIN)

    def sees(words):
        def there():
            while typed.poll(0):
                shown.extend(os.read(keyboard, 65_536))
            return words.encode() in shown

        wait_for(there, 40)

    sees("›")
    os.write(keyboard, b"count for me\r")
    sees("One two three")
    assert b"omega" not in shown
    shown.clear()
    answer.release()
    sees("Nothing was saved or changed.")
    sees("›")
    os.write(keyboard, b"run the digest\r")
    sees("Running Digest")
    sees("Alpha")
    result.release()
    sees("Done.")
    os.close(keyboard)
    os.close(terminal)


def test_a_followed_run_streams_and_half_an_answer_is_never_kept(daybook, model):
    saved = daybook.save(max_retries=0)
    held = Reply(f"<think>Hm.</think>{LONG}", midway="hold")
    model.script(held, Reply(LONG, midway="break"))

    def started():
        run = daybook.call(controls.run_now, OPERATOR, saved.id)
        daybook.call(live.expect, run.id)
        return run.id

    async def follow(service, id):
        texts = []
        async for progress in live.of_run(service, OPERATOR, id):
            texts.append(progress.text)
            if progress.text:
                held.release()
        return texts

    id = started()
    daybook.start("worker")
    texts = daybook.call(follow, id)
    assert any(texts) and all(LONG.startswith(text.strip()) for text in texts)
    assert daybook.wait_for_run().output == LONG
    assert not daybook.run(daybook.service.store.call("EXISTS", f"live:progress:{id}"))

    daybook.stop()
    started()
    daybook.start("worker")
    broken = daybook.wait_for_run(count=2)
    assert (broken.status, broken.output, "broke off" in broken.reason) == ("failed", None, True)
