"""Slack's published rate limits, read strictly: a method gets its tier's calls in any minute, and no more."""

import time
from collections import defaultdict, deque

from tests.standins.slack.blockkit import Refusal

TIERS = {
    20: "conversations.list users.list usergroups.list canvases.create reactions.remove",
    50: "chat.update chat.delete conversations.history conversations.replies conversations.info "
    "conversations.open conversations.join users.conversations canvases.edit canvases.access.set "
    "reactions.add files.delete",
    100: "views.open views.update views.push views.publish chat.postEphemeral users.info files.info "
    "conversations.members files.getUploadURLExternal files.completeUploadExternal",
    600: "chat.postMessage",  # Slack says "several hundred" for a workspace
}
A_MINUTE = {method: calls for calls, methods in TIERS.items() for method in methods.split()}


class Tiers:
    """A test may lower `limits`, or shorten `seconds`."""

    def __init__(self):
        self.limits, self.seconds = dict(A_MINUTE), 60
        self._calls = defaultdict(deque)

    def admit(self, method):
        calls, now = self._calls[method], time.monotonic()
        while calls and calls[0] <= now - self.seconds:
            calls.popleft()
        if len(calls) >= self.limits.get(method, float("inf")):
            raise Refusal("ratelimited", retry_after=calls[0] + self.seconds - now)
        calls.append(now)
