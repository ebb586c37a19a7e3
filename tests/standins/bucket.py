"""As much of S3 as reading takes: one bucket called "data", listed a key to a page."""

import hashlib
from xml.sax.saxutils import escape

from aiohttp import web

from tests.standins.loopback import Loopback


class Bucket(Loopback):
    def __init__(self, objects):
        super().__init__()
        self.objects = objects
        self.downloads = []

    @property
    def env(self):
        return {
            "AWS_ENDPOINT": self.origin,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }

    def routes(self):
        return [web.get("/data", self._list), web.get("/data/{key:.+}", self._get)]

    def describe(self):
        return str(self.downloads)

    def _etag(self, key):
        return f'"{hashlib.md5(self.objects[key]).hexdigest()}"'

    async def _list(self, request):
        prefix, after = request.query.get("prefix", ""), request.query.get("continuation-token", "")
        keys = sorted(key for key in self.objects if key.startswith(prefix) and key > after)
        page = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{len(self.objects[key])}</Size><ETag>{self._etag(key)}</ETag>"
            "<LastModified>2027-01-01T00:00:00.000Z</LastModified></Contents>"
            + f"<NextContinuationToken>{escape(key)}</NextContinuationToken>"
            * (len(keys) > 1)
            for key in keys[:1]
        )
        return web.Response(
            text=f"<ListBucketResult>{page}</ListBucketResult>", content_type="application/xml"
        )

    async def _get(self, request):
        if (key := request.match_info["key"]) not in self.objects:
            raise web.HTTPNotFound
        self.downloads += [key] * (request.method == "GET")
        headers = {"ETag": self._etag(key), "Last-Modified": "Fri, 01 Jan 2027 00:00:00 GMT"}
        return web.Response(body=self.objects[key], headers=headers)
