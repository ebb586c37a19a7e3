"""A small web site, and Tavily, Exa and Browserbase answering as their documentation says.

with Site() as site, Tavily() as tavily:
    url = site.add("/status", "All systems are running.")
    tavily.pages["https://news.example/a"] = "Prices fell."   # searches find it by its words
    tavily.fail(429)                                          # the next request only
"""

import asyncio
from collections import deque
from email.utils import format_datetime

from aiohttp import web

from tests.standins.loopback import Loopback


class Site(Loopback):
    def __init__(self):
        super().__init__()
        self.handlers, self.visits = {}, []

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def add(self, path, body):
        """`body` is an article's HTML, or an aiohttp handler."""

        async def article(_):
            html = f"<html><head><script>track()</script></head><body><article><p>{body}</p></article></body></html>"
            return web.Response(text=html, content_type="text/html")

        self.handlers[path] = body if callable(body) else article
        return self.origin + path

    def answer(self, path, **response):
        async def handler(_):
            return web.Response(**response)

        return self.add(path, handler)

    def routes(self):
        return [web.get("/{path:.*}", self._serve)]

    def describe(self):
        return f"Visits: {[visit.path_qs for visit in self.visits]}"

    async def _serve(self, request):
        self.visits.append(request)
        if request.path not in self.handlers:
            raise web.HTTPNotFound
        return await self.handlers[request.path](request)


class _Provider(Loopback):
    key = "provider-key"

    def __init__(self):
        super().__init__()
        self.pages, self.requests, self.hung_up = {}, [], False
        self.published = {}  # by address
        self._faults = deque()

    @property
    def env(self):
        name = type(self).__name__.upper()
        return {f"{name}_API_KEY": self.key, f"{name}_BASE_URL": self.origin}

    def fail(self, *faults):
        """Each is a status, or "hang"."""
        self._faults.extend(faults)

    def describe(self):
        return f"Requests: {self.requests}"

    def _route(self, path, answer):
        async def serve(request):
            self.requests.append((path, body := await request.json()))
            fault = self._faults.popleft() if self._faults else None
            if fault == "hang":
                try:
                    await asyncio.Event().wait()
                finally:
                    self.hung_up = True
            status = (
                fault or (None if self._key_in(request.headers) == self.key else 401) or self._refusal(body)
            )
            if status:
                return web.json_response(self._error(f"Refused {self.key}"), status=status)
            return web.json_response(answer(body))

        return web.post(path, serve)

    def _refusal(self, body):
        return None

    def _found(self, query):
        words = set(query.lower().split())
        return [(url, text) for url, text in self.pages.items() if words & set(text.lower().split())]


class Tavily(_Provider):
    def routes(self):
        return [self._route("/search", self._search), self._route("/extract", self._extract)]

    def _key_in(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    def _error(self, message):
        return {"detail": {"error": message}}

    def _refusal(self, body):
        too_much = len(body.get("query", "")) > 400 or body.get("max_results", 5) > 20
        return 400 if too_much or len(body.get("urls", [])) > 20 else None

    def _search(self, body):
        found = self._found(body["query"])[: body.get("max_results", 5)]
        results = [
            {"title": "A page", "url": url, "content": text[:500], "score": 0.8} for url, text in found
        ]
        if body.get("topic") == "news":  # only news has dates, and its period is in whole days
            dates = {
                url: at for url, at in self.published.items() if str(at.date()) >= body.get("start_date", "")
            }
            results = [
                one
                | (
                    {"published_date": format_datetime(dates[one["url"]], True)}
                    if one["url"] in dates
                    else {}
                )
                for one in results
                if one["url"] in dates or one["url"] not in self.published
            ]
        return {"query": body["query"], "results": results, "response_time": 0.1}

    def _extract(self, body):
        urls = body["urls"]
        return {
            "results": [{"url": url, "raw_content": self.pages[url]} for url in urls if url in self.pages],
            "failed_results": [
                {"url": url, "error": "Failed to fetch url"} for url in urls if url not in self.pages
            ],
        }


class Exa(_Provider):
    def routes(self):
        return [self._route("/search", self._search), self._route("/contents", self._contents)]

    def _key_in(self, headers):
        return headers.get("x-api-key")

    def _error(self, message):
        return {"requestId": "r1", "error": message, "tag": "ERROR"}

    def _result(self, url, text):
        limit = text.get("maxCharacters") if isinstance(text, dict) else None
        found = {"id": url, "url": url, "title": "A page", "publishedDate": "2027-01-01T00:00:00.000Z"}
        return {**found, "text": self.pages[url][:limit]} if text else found

    def _search(self, body):
        found = self._found(body["query"])[: body.get("numResults", 10)]
        text = body.get("contents", {}).get("text")
        return {"requestId": "r1", "results": [self._result(url, text) for url, _ in found]}

    def _contents(self, body):
        missing = {"status": "error", "error": {"tag": "CRAWL_NOT_FOUND", "httpStatusCode": 404}}
        urls = body["urls"]
        return {
            "requestId": "r1",
            "results": [self._result(url, body.get("text")) for url in urls if url in self.pages],
            "statuses": [
                {"id": url, **({"status": "success"} if url in self.pages else missing)} for url in urls
            ],
        }


class Browserbase(_Provider):
    connect_url = None  # a real browser's, which a test starts

    def routes(self):
        sessions = [self._route(path, self._session) for path in ("/v1/sessions", "/v1/sessions/s1")]
        return [self._route("/v1/fetch", self._fetch), *sessions]

    def _refusal(self, body):
        return None if 60 <= body.get("timeout", 60) <= 21_600 else 400

    def _session(self, body):
        return {
            "id": "s1",
            "status": "COMPLETED" if "status" in body else "RUNNING",
            "connectUrl": self.connect_url,
        }

    def _key_in(self, headers):
        return headers.get("X-BB-API-Key")

    def _error(self, message):
        return {"statusCode": 400, "error": "Error", "message": message}

    def _fetch(self, body):
        text = self.pages.get(body["url"])
        return {
            "id": "f1",
            "statusCode": 200 if text else 404,
            "content": text or "Not found",
            "contentType": "text/markdown",
            "encoding": "utf-8",
            "headers": {},
        }
