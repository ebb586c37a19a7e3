import asyncio
import json
import random
import stat
import zipfile

import pytest

from automations.operations import backups, diagnostics
from automations.runs import history
from automations.store import snapshot
from tests.automations.operations.stored import files_of, keys_of
from tests.automations.runs import steps
from tests.standins.tracker import Tracker


@pytest.fixture
def filled(daybook, tmp_path):
    (tmp_path / "plan.md").write_text("The launch moves to Zürich in März.")
    daybook.cli("source", "add", "Research", tmp_path / "plan.md")
    daybook.save(schedule={"when": "hourly"}, tasks=[{"instruction": "Say hello.", "save_to": "Digests"}])
    steps.carry_out(daybook, steps.run_now(daybook), steps.done("Hello."))
    return daybook


@pytest.fixture
def saved(filled, tmp_path):
    filled.cli("backup", tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_every_kind_of_key_and_file_arrives_as_it_was(filled, elsewhere, redis_server, tmp_path):
    client = redis_server.client
    client.set(b"daybook:new:\xff", b"\x00\xfe\n", ex=500)
    client.rpush("daybook:new:list", *range(2_500))
    client.zadd("daybook:new:zset", {f"m{n}": n / 7 for n in range(1_500)} | {"top": float("inf")})
    client.hset("daybook:new:hash", mapping={f"f{n}": "é" * n for n in range(700)})
    client.sadd("daybook:new:set", "", "a")
    client.xadd("daybook:new:stream", {"json": "{}"})
    client.set("neighbour", "not ours")
    elsewhere.redis.set("resident", "stays")

    made = filled.cli("backup", "--json")
    elsewhere.cli("restore", made["path"])

    assert keys_of(elsewhere.redis) == keys_of(client)
    assert files_of(elsewhere) == files_of(filled) != {}
    assert elsewhere.redis.mget("neighbour", "resident") == [None, b"stays"]
    assert elsewhere.cli("search", "launch", "--json")[0]["source"] == "plan.md"
    assert stat.S_IMODE((tmp_path / made["path"]).stat().st_mode) == 0o600


def test_a_backup_made_during_commits_is_of_one_moment(
    daybook, elsewhere, redis_server, tmp_path, monkeypatch
):
    monkeypatch.setattr(snapshot, "KEYS_AT_ONCE", 10)
    redis_server.client.mset({f"daybook:account:{n}": 100 for n in range(400)})
    chance, service, moves = random.Random(1), daybook.service, []

    async def move(tx):
        tx.do("DECRBY", f"account:{chance.randrange(400)}", 7)
        tx.do("INCRBY", f"account:{chance.randrange(800)}", 7)

    async def both():
        backup = asyncio.create_task(backups.back_up(service, tmp_path / "busy.zip"))
        while not backup.done():
            moves.append(await service.transact(move))
        await backup

    daybook.run(both())
    elsewhere.cli("restore", tmp_path / "busy.zip")

    balances = list(map(int, elsewhere.redis.mget(elsewhere.redis.keys("daybook:account:*"))))
    assert len(moves) > 20 and set(balances) != {100}
    assert sum(balances) == 400 * 100
    assert not redis_server.client.keys("daybook:backup:*")


def test_a_source_removed_during_a_backup_keeps_its_files_until_the_end(
    filled, elsewhere, tmp_path, monkeypatch
):
    sizes = filled.service.files.sizes

    async def after_a_removal():
        await asyncio.to_thread(filled.cli, "source", "remove", "Research", "plan.md")
        await history.delete_files(filled.service)
        return await sizes()

    monkeypatch.setattr(filled.service.files, "sizes", after_a_removal)

    filled.call(backups.back_up, tmp_path / "saved.zip")
    filled.call(history.delete_files)
    elsewhere.cli("restore", tmp_path / "saved.zip")

    assert elsewhere.cli("search", "launch", "--json")[0]["source"] == "plan.md"
    assert [key for key in files_of(filled) if not key.startswith("witness/")] == []


def test_a_host_that_lacks_the_files_makes_no_backup_without_them(filled, tmp_path):
    filled.call(diagnostics.files_shared, settle=True)
    filled.env["DAYBOOK_HOME"] = str(tmp_path / "another host")

    assert "same DAYBOOK_FILES" in filled.invoke("backup").stderr
    assert not list(tmp_path.glob("*.zip"))


def test_a_full_redis_can_be_backed_up(filled, redis_server):
    redis_server.client.config_set("maxmemory", 1)

    assert filled.cli("backup", "--json")["keys"] == len(keys_of(redis_server.client))


def test_a_backup_overwrites_nothing_and_leaves_no_half_file(filled, saved, redis_server, tmp_path):
    before = saved.read_bytes()
    assert "--force" in filled.invoke("backup", saved).stderr
    assert "inside the file store" in filled.invoke("backup", tmp_path / "home/files/b.zip").stderr
    assert "cannot be written" in filled.invoke("backup", tmp_path / "absent/b.zip").stderr
    redis_server.client.set("daybook:backup:lock", "another")

    assert "Another backup" in filled.invoke("backup", saved, "--force").stderr
    assert saved.read_bytes() == before and not list(tmp_path.glob(".*"))


def test_data_is_replaced_only_when_asked_and_can_be_had_back(filled, saved, elsewhere, tmp_path):
    elsewhere.save(name="Other")
    (tmp_path / "other.md").write_text("Another plan.")
    elsewhere.cli("source", "add", "Else", tmp_path / "other.md")
    before = keys_of(elsewhere.redis), files_of(elsewhere)

    assert "--replace" in elsewhere.invoke("restore", saved).stderr
    assert (keys_of(elsewhere.redis), files_of(elsewhere)) == before
    replaced = elsewhere.cli("restore", saved, "--replace", "--json")["replaced"]
    assert [one["name"] for one in elsewhere.cli("list", "--json")] == ["Digest"]
    assert _data(files_of(elsewhere)) == _data(files_of(filled))
    elsewhere.cli("restore", replaced, "--replace")
    assert (keys_of(elsewhere.redis), _data(files_of(elsewhere))) == (before[0], _data(before[1]))


def _data(files):
    return {key: content for key, content in files.items() if not key.startswith("witness/")}


def test_a_folder_that_is_missing_is_made(filled, tmp_path):
    filled.cli("backup", f"{tmp_path}/backups/")

    assert len(list((tmp_path / "backups").glob("daybook-*.zip"))) == 1


def test_nothing_is_restored_under_running_processes(saved, elsewhere):
    elsewhere.start("scheduler")

    assert "Still running: scheduler" in elsewhere.invoke("restore", saved, "--replace").stderr


def with_file(name):
    def change(members):
        members[name] = members.pop(next(other for other in members if other.startswith("files/")))

    return lambda path: rewritten(path, change)


def with_member(name, change):
    return lambda path: rewritten(path, lambda members: members.update({name: change(members[name])}))


def flipped(path):
    with zipfile.ZipFile(path) as archive:
        member = max(
            (one for one in archive.infolist() if "files/" in one.filename), key=lambda one: one.file_size
        )
    data = bytearray(path.read_bytes())
    data[member.header_offset + 30 + len(member.filename) + member.compress_size // 2] ^= 1
    path.write_bytes(data)


SPOILED = {
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "a flipped bit": (flipped, "damaged"),
    "no manifest": (lambda path: rewritten(path, lambda members: members.pop("manifest.json")), "damaged"),
    "a lost key": (with_member("redis.jsonl", lambda data: data.split(b"\n", 1)[1]), "manifest counts"),
    "a bad line": (with_member("redis.jsonl", lambda data: data + b'["a", "list", null, [1]]\n'), "damaged"),
    "a parent folder": (with_file("files/../../escaped"), "lead out"),
    "an absolute path": (with_file("files//escaped"), "lead out"),
    "outside files/": (with_file("escaped"), "damaged"),
    "newer": (with_member("manifest.json", lambda d: json.dumps(json.loads(d) | {"format": 99})), "Upgrade"),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_a_spoiled_backup_is_refused_and_changes_nothing(filled, saved, redis_server, tmp_path, fault):
    spoil, words = SPOILED[fault]
    spoil(saved)
    filled.save(name="Later")
    before = keys_of(redis_server.client), files_of(filled)

    result = filled.invoke("restore", saved, "--replace")

    assert result.exit_code == 1 and words in result.stderr
    assert (keys_of(redis_server.client), files_of(filled)) == before
    assert not list(tmp_path.rglob("escaped"))


def test_a_restore_that_redis_refuses_part_way_changes_nothing(filled, saved, redis_server):
    rewritten(
        saved, lambda m: m.update({"redis.jsonl": m["redis.jsonl"] + b'["format","zset",null,["a","b"]]\n'})
    )
    before = keys_of(redis_server.client)

    assert filled.invoke("restore", saved, "--replace").exit_code == 1
    assert keys_of(redis_server.client) == before
    assert not redis_server.client.keys("daybook-restoring:*")


def test_the_key_stays_out_of_a_backup_and_its_absence_is_said(daybook, elsewhere, tmp_path):
    with Tracker() as tracker:
        daybook.cli("connector", "add", "Tracker", tracker.url, "--token", tracker.token)
    key = (tmp_path / "home/secret.key").read_text()

    assert "but not the key" in daybook.invoke("backup", "b.zip").stderr
    with zipfile.ZipFile("b.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
    assert key not in content and tracker.token not in content
    assert "1 secret of connectors" in elsewhere.invoke("restore", "b.zip").stderr
    elsewhere.env["DAYBOOK_SECRET_KEY"] = key
    again = elsewhere.cli("restore", "b.zip", "--replace", "--json")
    assert (again["secrets"], again["unreadable_secrets"]) == (1, 0)
