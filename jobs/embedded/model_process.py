"""The process that serves a GGUF file through llama.cpp's OpenAI-compatible server.

It is run by path in the server's folder, as `model_process.py NAME FILE TEMPLATE RUNTIME SAVED`, where TEMPLATE is
"own", "plain" or "thinks", RUNTIME is the folder that has xllamacpp, and SAVED is where a prompt that has been read
is kept. Once it can answer, it writes its address to endpoint.json and holds a lock on that file.
"""

import fcntl
import json
import os
import secrets
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2

ENDPOINT = "endpoint.json"
# All that SmolLM2 was trained on, and already minutes of reading on a small CPU.
CONTEXT_TOKENS = 8192
# Prompts that lose the one slot wait here, so that chat and runs can alternate without being read again.
PROMPT_CACHE_MEGABYTES = 2048
# Generation is bound by memory bandwidth, which a few cores use up.
MAX_THREADS = 8
# OpenMP's default of 300,000 burns a busy machine's cores waiting; this is as fast on an idle one.
THREAD_SPINS = 3000
# The server has loaded by then, and is only asked about itself.
PROPERTIES_SECONDS = 30


def serve(name: str, file: str, template: str, runtime: str, saved: str) -> None:
    sys.path.append(runtime)
    os.environ.setdefault("GOMP_SPINCOUNT", str(THREAD_SPINS))  # Read when the library loads.
    import xllamacpp

    with Path(ENDPOINT).open("a+") as endpoint:
        # After a crash, clients still hold the old address and key, so the same supervisor keeps them.
        endpoint.seek(0)
        previous = json.loads(endpoint.read() or "{}")
        if previous.get("supervisor") != os.getppid():
            previous = {}
        key = previous.get("api_key") or secrets.token_urlsafe(32)

        params = xllamacpp.CommonParams()
        params.model.path = file
        params.model_alias = {name}
        params.hostnames = ["127.0.0.1"]
        params.port = urlsplit(previous.get("base_url", "")).port or 0
        params.api_keys = [key]
        params.ui = False
        params.endpoint_slots = False
        params.slot_save_path = f"{saved}/"
        params.verbosity = 1  # Errors only.
        params.warmup = False
        params.n_ctx = CONTEXT_TOKENS
        params.n_parallel = 1
        params.cache_ram_mib = PROMPT_CACHE_MEGABYTES
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(_cores(), MAX_THREADS)
        if template == "own":
            params.enable_reasoning = 0
            params.default_template_kwargs = {"enable_thinking": "false"}
        else:
            body = Path(__file__).with_name("chat_template.jinja").read_text()
            params.chat_template = f"{{%- set thinks = {json.dumps(template == 'thinks')} -%}}{body}"
        server = xllamacpp.Server(params)

        address = server.listening_address
        details = {"base_url": f"{address}/v1", "api_key": key, "context_tokens": _context(address, key)}
        endpoint.truncate(0)
        endpoint.write(json.dumps({**details, "supervisor": os.getppid()}))
        endpoint.flush()
        fcntl.flock(endpoint, fcntl.LOCK_EX)
        # There is nothing to save, so a request to stop need not wait for an answer in progress.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        while True:
            signal.pause()


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _context(address: str, key: str) -> int:
    """The server lowers the context to what the model was trained on, so its word is what counts."""
    headers = {"Authorization": f"Bearer {key}"}
    response = httpx2.get(f"{address}/props", headers=headers, timeout=PROPERTIES_SECONDS, trust_env=False)
    return int(response.raise_for_status().json()["default_generation_settings"]["n_ctx"])


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    except RuntimeError as error:  # llama.cpp has logged the cause; a traceback would only bury it.
        sys.exit(str(error))
