"""Keeps a model's raw replies, so that a pass can be resumed, and rescored after a change to the code."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from agent.meter import Meter
from agent.models import Models
from automations.model.execution.results import Usage
from automations.model.workspace.credits import Model

_ID = re.compile(r"\b[0-9a-f]{12}\b")


class NotRecorded(Exception):
    """The time for asking the model is over, and it has never been asked exactly this."""


class Recorded(Models):
    """A reply is reused only for the same request, apart from the random ids of drafts."""

    def __init__(self, file: Path, seconds: float) -> None:
        super().__init__()
        self.usage, self.seconds, self.cached_tokens = Usage(), 0.0, 0
        self._file, self._deadline = file, time.monotonic() + seconds
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        self._replies = {entry["key"]: entry for entry in map(json.loads, lines)}

    async def ask(
        self, model: Model, messages: Sequence[BaseMessage], meter: Meter, **options: Any
    ) -> AIMessage:
        request = json.dumps([[(message.type, message.text) for message in messages], options])
        ids = list(dict.fromkeys(_ID.findall(request)))
        key = hashlib.sha256(_ID.sub("", request).encode()).hexdigest()[:16]
        if key not in self._replies:
            if (started := time.monotonic()) > self._deadline:
                raise NotRecorded
            answer = await super().ask(model, messages, meter, **options)
            reply = answer.model_dump(
                include={"content", "tool_calls", "invalid_tool_calls", "usage_metadata"}
            )
            entry = {"key": key, "ids": ids, "seconds": round(time.monotonic() - started, 1), "reply": reply}
            self._replies[key] = entry
            with self._file.open("a", encoding="utf-8") as file:
                print(json.dumps(entry, ensure_ascii=False), file=file)
        entry = self._replies[key]
        renamed = dict(zip(entry["ids"], ids, strict=True))
        answer = AIMessage(
            **json.loads(_ID.sub(lambda id: renamed.get(id[0], id[0]), json.dumps(entry["reply"])))
        )
        self.usage += Usage(model_calls=1)
        self.seconds += entry["seconds"]
        if used := answer.usage_metadata:
            self.usage += Usage(input_tokens=used["input_tokens"], output_tokens=used["output_tokens"])
            self.cached_tokens += used.get("input_token_details", {}).get("cache_read", 0)
        return answer
