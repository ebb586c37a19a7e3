import sqlite3
from contextlib import closing

import pytest

from automations.checks import dataset_admin, datasets
from automations.model.messaging.places import OPERATOR


@pytest.fixture
def daybook(daybook, tmp_path, monkeypatch):
    """With a cache folder of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return daybook


@pytest.fixture
def add(daybook):
    def add(filename, data, actor=OPERATOR, **options):
        data = data.encode() if isinstance(data, str) else data
        return daybook.call(dataset_admin.add, actor, filename, data, **options)

    return add


@pytest.fixture
def query(daybook):
    return lambda sql, actor=OPERATOR, **options: daybook.call(datasets.query, actor, sql, **options)


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("""
            CREATE TABLE Customer (id INTEGER PRIMARY KEY, name TEXT, zip TEXT, photo BLOB);
            CREATE TABLE Invoice (customer INTEGER REFERENCES Customer (id), day DATETIME, total NUMERIC);
            INSERT INTO Customer VALUES (1, 'Müller', '01067', x'00ff'), (2, '', NULL, NULL);
            INSERT INTO Invoice VALUES (1, '2024-01-15 10:00:00', 2), (1, '2024-02-01 00:00:00', 1.5);
        """)
    return tmp_path / "shop.db"
