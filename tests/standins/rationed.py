"""The scripted model behind a provider's limits, with OpenAI's headers, and with outages.

    with Rationed(responder=..., tokens_a_minute=200_000, requests_a_minute=500) as model:
        model.go_down(10)  # seconds of 503s; `model.go_down(0)` ends an outage

Each limit is a bucket that holds a minute's worth and refills steadily. A request is charged when it arrives.
"""

import math
import time

from aiohttp import web

from tests.standins.model import Model, Request


class Bucket:
    def __init__(self, unit, a_minute):
        self.unit, self.size, self.level, self._at = unit, a_minute, a_minute, time.monotonic()

    def seconds_until(self, amount):
        now = time.monotonic()
        self.level, self._at = min(self.size, self.level + (now - self._at) * self.size / 60), now
        return max(0, amount - self.level) * 60 / self.size

    def drain(self, seconds=0):
        """Someone else on the account has used it up, and this many seconds' worth besides."""
        self.level, self._at = -seconds * self.size / 60, time.monotonic()

    def headers(self):
        return {
            f"x-ratelimit-limit-{self.unit}": str(self.size),
            f"x-ratelimit-remaining-{self.unit}": str(int(self.level)),
            f"x-ratelimit-reset-{self.unit}": f"{self.seconds_until(self.size):.3f}s",
        }


class Rationed(Model):
    """`turned_away` has the requests that met a limit or an outage. `tells=False` leaves the headers out."""

    def __init__(self, *replies, tokens_a_minute=None, requests_a_minute=None, tells=True, **options):
        super().__init__(*replies, **options)
        limits = {"tokens": tokens_a_minute, "requests": requests_a_minute}
        self.buckets = {unit: Bucket(unit, size) for unit, size in limits.items() if size}
        self.tells, self.turned_away, self._down_until = tells, [], 0

    def go_down(self, seconds):
        self._down_until = time.time() + seconds

    async def _serve(self, http):
        request = Request(http.path, await http.json(), time.time())
        if request.arrived < self._down_until:
            return self._refuse(request, 503, "server_error", None, "The engine is currently overloaded.", {})
        costs = [(bucket, request.tokens if unit == "tokens" else 1) for unit, bucket in self.buckets.items()]
        for bucket, cost in costs:
            if wait := bucket.seconds_until(cost):
                return self._limited(request, bucket, cost, wait)
        for bucket, cost in costs:
            bucket.level -= cost
        headers = self._headers()
        response = await super()._serve(http)
        if not response.prepared:
            response.headers.update(headers)
        return response

    def _limited(self, request, bucket, cost, wait):
        where = (
            f"for {request.body['model']} in organization org-1 on {bucket.unit} per min: Limit {bucket.size}"
        )
        if cost > bucket.size:
            message, headers = f"Request too large {where}, Requested {cost}.", {}
        else:
            message = f"Rate limit reached {where}, Requested {cost}. Please try again in {wait:.3f}s."
            headers = {"retry-after": str(math.ceil(wait))}
        return self._refuse(
            request, 429, bucket.unit, "rate_limit_exceeded", message, headers | self._headers()
        )

    def _refuse(self, request, status, kind, code, message, headers):
        request.status, request.body = status, {"model": request.body["model"]}  # an outage has thousands
        self.turned_away.append(request)
        error = {"message": message, "type": kind, "param": None, "code": code}
        return web.json_response({"error": error}, status=status, headers=headers)

    def _headers(self):
        buckets = self.buckets.values() if self.tells else ()
        return {name: value for bucket in buckets for name, value in bucket.headers().items()}
