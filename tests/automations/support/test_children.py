"""A parser that crashes, runs on or grows costs only its own file."""

import asyncio
import os

import pytest

from automations.support import children
from automations.support.errors import Invalid


async def test_a_crash_a_stall_and_a_swelling_are_each_refused_while_other_work_goes_on():
    crashed, stalled, swollen, fine = await asyncio.gather(
        children.parse("os:abort"),
        children.parse("time:sleep", 30, seconds=0.1),
        children.parse("builtins:bytearray", 2**31),
        children.parse("os:getpid"),
        return_exceptions=True,
    )

    assert [type(one) for one in (crashed, stalled, swollen)] == [Invalid] * 3
    assert "more than 0.1 s" in str(stalled) and "1 GB" in str(swollen)
    assert fine != os.getpid() and await children.parse("os:getpid") == fine


async def test_a_child_that_is_kept_has_each_calls_own_limit():
    assert len(await children.parse("builtins:bytes", 2**10, memory=2**26)) == 2**10
    assert await children.parse("builtins:eval", "len(bytes(2**27))") == 2**27
    with pytest.raises(Invalid):
        await children.parse("builtins:eval", "len(bytes(2**27))", memory=2**26)
