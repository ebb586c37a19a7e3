"""What a Redis and a file store hold, read without the product's help."""

from pathlib import Path

PASSING = (b"daybook:alive:", b"daybook:receipt:")


def keys_of(client):
    readers = {
        b"string": client.get,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"set": client.smembers,
        b"hash": client.hgetall,
        b"zset": lambda key: client.zrange(key, 0, -1, withscores=True),
        b"stream": client.xrange,
    }
    return {
        key: (readers[client.type(key)](key), client.ttl(key) > 0)
        for key in client.keys("daybook:*")
        if not key.startswith(PASSING)
    }


def files_of(daybook):
    folder = Path(daybook.env["DAYBOOK_HOME"]) / "files"
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
