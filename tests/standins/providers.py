"""The scripted model, with the habits of each provider that the manual names.

Each takes only its own paths, refuses what the real one refuses and in its words, and adds to an answer what the
real one adds. These come from the vendors' documentation and from errors that their users have published.
"""

from dataclasses import replace

from aiohttp import web

from tests.standins.model import CHARACTERS_PER_TOKEN, Model, Reply

THOUGHT = "The user wants something. Let me work out what."


def refused(message, status=400, **more):
    return Reply(error="invalid", raw=(status, {"error": {"message": message, **more}}), delay=0)


def calling(request):
    """The earlier messages in which the model called tools."""
    return [message for message in request.messages if message.get("tool_calls")]


class Provider(Model):
    name = ""  # of a model that it offers
    base = "/v1"
    apis = ("chat/completions",)
    context = 128_000

    def __init__(self, *replies, **options):
        super().__init__(*replies, **{"models": [self.name], "context_tokens": self.context, **options})

    @property
    def url(self):
        return self.origin + self.base

    def routes(self):
        return [web.post(f"{self.base.rstrip('/')}/{api}", self._serve) for api in self.apis]

    def _choose(self, request, authorization):
        if refusal := self.refusal(request):
            self.refusals.append(refusal.raw)
            return refusal
        reply = super()._choose(request, authorization)
        worded = reply.error and not reply.raw and self.worded(reply.error, request)
        return replace(reply, raw=worded.raw) if worded else reply

    def refusal(self, request):
        return None

    def worded(self, kind, request):
        """One of ERRORS, where it does not put that as OpenAI does."""


class OpenAI(Provider):
    """Also what a gateway to it behaves like."""

    name = "gpt-6-luna"
    apis = ("chat/completions", "responses")
    context = 1_050_000

    def __init__(self, *replies, **options):
        super().__init__(*replies, **options)
        self.stored = []

    def refusal(self, request):
        body = request.body
        if self.models and body["model"] not in self.models:
            return None
        if request.path.endswith("completions") and request.tools and body.get("reasoning_effort") != "none":
            return refused(
                f"Function tools with reasoning_effort are not supported for {body['model']} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
                type="invalid_request_error",
                param="reasoning_effort",
            )
        if body.get("store", True):
            self.stored.append(request)
            return None
        for item in request.messages:
            if item.get("type") == "reasoning" and not item.get("encrypted_content"):
                return refused(f"Item with id '{item['id']}' not found. Items are not persisted.", 404)
        return None

    def dressed(self, whole, request):
        if "output" not in whole:
            return whole
        reasoning = {"type": "reasoning", "id": f"rs_{whole['id']}", "summary": []}
        if "reasoning.encrypted_content" in request.body.get("include", ()):
            reasoning["encrypted_content"] = "gAAAA"
        content = [{"type": "output_text", "text": THOUGHT, "annotations": []}]
        commentary = {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed"}
        rest = [
            {**one, "phase": "final_answer"} if one["type"] == "message" else one for one in whole["output"]
        ]
        return {
            **whole,
            "output": [reasoning, {**commentary, "content": content, "phase": "commentary"}, *rest],
        }


class Azure(OpenAI):
    name = "team-assistant"  # a deployment's name says nothing of its model
    base = "/openai/v1/"

    def worded(self, kind, request):
        if kind == "unknown_model":
            return refused(
                "The API deployment for this resource does not exist.", 404, code="DeploymentNotFound"
            )
        return None


class Anthropic(Provider):
    name = "claude-sonnet-4-5"
    base = "/v1/"
    context = 200_000

    def refusal(self, request):
        for number, message in enumerate(request.messages):
            if not (message.get("tool_calls") or str(message.get("content") or "").strip()):
                return refused(f"messages.{number}: all messages must have non-empty content")
        return None

    def worded(self, kind, request):
        return {
            "overflow": refused(
                f"prompt is too long: {request.tokens} tokens > {self.context_tokens} maximum"
            ),
            "no_quota": refused("Your credit balance is too low to access the Anthropic API."),
            "unknown_model": refused(f"model: {request.body['model']}", 404, type="not_found_error"),
            "server": refused("Overloaded", 529, type="overloaded_error"),
        }.get(kind)


class Gemini(Provider):
    name = "gemini-3-flash-preview"
    base = "/v1beta/openai/"
    signature = {"google": {"thought_signature": "c2lnbmVk"}}  # noqa: RUF012

    def listed(self, message, code=400, status="INVALID_ARGUMENT"):
        body = [{"error": {"code": code, "message": message, "status": status}}]
        return Reply(error="invalid", raw=(code, body), delay=0)

    def refusal(self, request):
        if "store" in request.body:
            return self.listed('Invalid JSON payload received. Unknown name "store": Cannot find field.')
        if any(
            message["tool_calls"][0].get("extra_content") != self.signature for message in calling(request)
        ):
            return self.listed("Function call is missing a thought_signature in functionCall parts.")
        return None

    def worded(self, kind, request):
        return {
            "overflow": self.listed(
                f"The input token count ({request.tokens}) exceeds the maximum number of tokens allowed "
                f"({self.context_tokens})."
            ),
            "bad_key": self.listed("API key not valid. Please pass a valid API key."),
            "unknown_model": self.listed(f"models/{request.body['model']} is not found", 404, "NOT_FOUND"),
        }.get(kind)

    def dressed(self, whole, request):
        (choice,) = whole["choices"]
        if calls := choice["message"].get("tool_calls"):
            calls[0]["extra_content"], choice["finish_reason"] = self.signature, "stop"
        return whole


class OpenRouter(Provider):
    name = "anthropic/claude-sonnet-4.5"
    base = "/api/v1"
    details = ({"type": "reasoning.text", "text": THOUGHT, "signature": "c2ln", "format": "v1", "index": 0},)

    def refusal(self, request):
        if any(message.get("reasoning_details") != list(self.details) for message in calling(request)):
            return refused("Provider returned error", code=400, metadata={"raw": "Expected `thinking`."})
        return None

    def worded(self, kind, request):
        return {
            "overflow": refused(
                f"This endpoint's maximum context length is {self.context_tokens} tokens. However, you requested "
                f"about {request.tokens} tokens.",
                code=400,
            ),
            "no_quota": refused("Insufficient credits.", 402, code=402),
            "unknown_model": refused(f"{request.body['model']} is not a valid model ID", code=400),
        }.get(kind)

    def dressed(self, whole, request):
        whole["choices"][0]["message"] |= {"reasoning": THOUGHT, "reasoning_details": list(self.details)}
        return whole


class DeepSeek(Provider):
    name = "deepseek-reasoner"
    base = ""

    def refusal(self, request):
        if any(message.get("reasoning_content") != THOUGHT for message in calling(request)):
            return refused("The `reasoning_content` in the thinking mode must be passed back to the API.")
        return None

    def worded(self, kind, request):
        return {
            "overflow": refused(f"This model's maximum context length is {self.context_tokens} tokens."),
            "no_quota": refused("Insufficient Balance", 402),
            "unknown_model": refused("Model Not Exist", code="invalid_request_error"),
        }.get(kind)

    def dressed(self, whole, request):
        whole["choices"][0]["message"]["reasoning_content"] = THOUGHT
        return whole


class VLLM(Provider):
    """Started with no reasoning parser, for a model whose template opens the tag."""

    name = "Qwen/Qwen3-32B"
    context = 32_768

    def worded(self, kind, request):
        if kind != "overflow":
            return None
        message = (
            f"This model's maximum context length is {self.context_tokens} tokens. However, your request has "
            f"{request.tokens} input tokens."
        )
        return refused(message, type="BadRequestError", code=400)

    def dressed(self, whole, request):
        message = whole["choices"][0]["message"]
        message["content"] = f"{THOUGHT}\n</think>\n\n{message['content'] or ''}"
        return whole


class Ollama(Provider):
    """It takes any key. Of a prompt that is too long it keeps the end, and says so only in its count."""

    name = "qwen3:8b"
    context = 4_096

    def __init__(self, *replies, **options):
        super().__init__(*replies, **options, key=None)
        self.window, self.context_tokens = self.context_tokens, None

    def _choose(self, request, authorization):
        if request.tokens <= self.window:
            return super()._choose(request, authorization)
        kept = self.window // 2 + 2
        request.body["messages"] = [{"role": "user", "content": request.text[-kept * CHARACTERS_PER_TOKEN :]}]
        return Reply("Something about the end of it.", usage=(kept, 8))

    def dressed(self, whole, request):
        whole["choices"][0]["message"]["reasoning"] = THOUGHT
        return {**whole, "system_fingerprint": "fp_ollama"}


PROVIDERS = (OpenAI, Azure, Anthropic, Gemini, OpenRouter, DeepSeek, VLLM, Ollama)
