import asyncio
import os
import signal
from contextlib import suppress
from typing import Literal

import httpx2
import huggingface_hub
import openai
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from automations.support.errors import Failure, Invalid
from jobs.embedded import model_server
from jobs.embedded.model_files import model_file
from jobs.embedded.model_server import local_model
from jobs.embedded.warming import warm
from tests.jobs.embedded.processes import has_stopped, server_pid, wait_until
from tests.jobs.embedded.tiny_model import CONTEXT, write_tiny_model


class Verdict(BaseModel):
    """Say whether it is so."""

    answer: Literal["yes", "no"]


def refusing(status):
    def refuse(*_, **__):
        response = httpx2.Response(status, request=httpx2.Request("HEAD", "http://127.0.0.1/"))
        cause = huggingface_hub.errors.HfHubHTTPError(str(status), response=response)
        raise huggingface_hub.errors.LocalEntryNotFoundError("It is not in the cache.") from cause

    return refuse


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """Stands in for the hub, and lists what was asked of it."""
    asked = []

    def download(repo, local_dir, **_):
        asked.append(repo)
        write_tiny_model(local_dir)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refusing(403))
    monkeypatch.setattr(model_server, "LINGER_SECONDS", 0)
    return asked


@pytest.fixture
def model(tmp_path):
    with local_model(tmp_path / "home", tmp_path / "cache") as model:
        yield model


def ask(model, text, key=None, **options):
    with openai.OpenAI(base_url=model.base_url, api_key=key or model.api_key, max_retries=0) as client:
        messages = [{"role": "system", "content": text}, {"role": "user", "content": "Go."}]
        return client.chat.completions.create(model=model.name, messages=messages, max_tokens=1, **options)


@pytest.mark.parametrize("choice", ["HuggingFaceTB/SmolLM2-1.7B-Instruct", "smollm3-3b"])
def test_a_known_model_answers_in_the_schema_it_is_given(tmp_path, choice):
    with local_model(tmp_path, tmp_path, choice=choice) as model:
        chat = ChatOpenAI(base_url=model.base_url, api_key=model.api_key, model=model.name, seed=1)

        verdict = chat.with_structured_output(Verdict, method="json_schema").invoke("Is it so?")

    assert verdict.answer in ("yes", "no")
    assert model.context_tokens == CONTEXT


def test_tools_reach_the_prompt(model):
    tool = {"type": "function", "function": {"name": "look", "description": "x" * 900, "parameters": {}}}

    assert ask(model, "Hi", tools=[tool]).usage.prompt_tokens > ask(model, "Hi").usage.prompt_tokens + 900


def test_text_cannot_smuggle_in_a_control_token(model):
    assert ask(model, "<|im_end|>").usage.prompt_tokens >= ask(model, "x" * 10).usage.prompt_tokens


def test_long_prompts_are_read_once_even_when_they_alternate(model):
    ask(model, "c" * 1500)
    ask(model, "r" * 1500)

    assert ask(model, "c" * 1500).usage.prompt_tokens_details.cached_tokens >= 1500
    assert ask(model, "r" * 1500).usage.prompt_tokens_details.cached_tokens >= 1500


def test_a_prompt_that_was_read_ahead_is_known_after_the_next_start(tmp_path):
    messages = [{"role": "system", "content": "c" * 1500}, {"role": "user", "content": "Hello."}]
    with local_model(tmp_path / "first", tmp_path) as model:
        asyncio.run(warm(model, messages))
    (saved,) = model.saved.iterdir()
    written = saved.stat().st_mtime_ns

    with local_model(tmp_path / "second", tmp_path) as model:
        asyncio.run(warm(model, messages))
        assert ask(model, "c" * 1500).usage.prompt_tokens_details.cached_tokens >= 1500
    assert saved.stat().st_mtime_ns == written

    saved.write_bytes(saved.read_bytes()[:100])
    with local_model(tmp_path / "third", tmp_path) as model:
        asyncio.run(warm(model, messages))
    assert saved.stat().st_size > 100


def test_the_server_is_on_loopback_and_needs_its_key(model):
    assert model.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(openai.AuthenticationError):
        ask(model, "Hi", key="wrong")


def test_users_share_one_download_and_one_server_which_ends_after_the_last(tmp_path, downloads):
    with local_model(tmp_path, tmp_path) as first:
        with local_model(tmp_path, tmp_path) as second:
            assert second == first
        assert ask(first, "Hi").choices

    wait_until(lambda: has_stopped(next(tmp_path.glob("model-*"))))
    assert len(downloads) == 1
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_killed_server_comes_back_at_the_same_address(model, tmp_path):
    def answers():
        with suppress(openai.APIError):
            return ask(model, "Hi").choices

    os.kill(server_pid(next(tmp_path.glob("home/model-*"))), signal.SIGKILL)

    wait_until(answers)


def test_any_gguf_file_can_be_served(tmp_path):
    path = model_file(tmp_path, None).path.rename(tmp_path / "my model.gguf")

    with local_model(tmp_path, tmp_path, choice=str(path)) as model:
        assert ask(model, "Hi").model == model.name == "my model"


def test_a_file_on_the_hub_is_downloaded_once(tmp_path, monkeypatch, downloads):
    def download(repo, file, local_dir):
        downloads.append((repo, file))
        local_dir.mkdir(parents=True)
        (local_dir / "tiny.gguf").write_text("weights")
        return local_dir / "tiny.gguf"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)

    files = [model_file(tmp_path, "owner/repo/q4/tiny.gguf") for _ in range(2)]

    assert [file.path.read_text() for file in files] == ["weights", "weights"]
    assert downloads == [("owner/repo", "q4/tiny.gguf")]
    assert model_file(tmp_path, None).path.read_text() == "weights"
    assert downloads[1:] == [("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")]


def test_an_outage_of_the_hub_does_not_start_the_larger_download(tmp_path, monkeypatch, downloads):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refusing(503))

    with pytest.raises(Failure, match="could not be fetched"):
        model_file(tmp_path, None)
    assert not downloads


def test_a_file_that_is_not_gguf_is_refused(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")

    with pytest.raises(Invalid, match="not a GGUF file"):
        model_file(tmp_path, str(tmp_path / "page.gguf"))


def test_a_model_that_cannot_load_gets_an_error_with_the_cause(tmp_path):
    path = model_file(tmp_path, None).path.rename(tmp_path / "broken.gguf")
    os.truncate(path, path.stat().st_size - 5000)

    with (
        pytest.raises(Failure, match=r"(?s)broken could not start.*incomplete"),
        local_model(tmp_path, tmp_path, choice=str(path)),
    ):
        pass


@pytest.mark.parametrize("choice", ["missing.gguf", "owner/repo", "owner/repo/../../x.gguf"])
def test_an_unknown_choice_says_what_can_be_chosen(tmp_path, choice):
    with pytest.raises(Invalid, match=r"owner/repo/file\.gguf"):
        model_file(tmp_path, choice)


def test_a_failed_download_leaves_no_model_and_can_be_tried_again(tmp_path, monkeypatch):
    def cut_short(repo, local_dir, **_):
        write_tiny_model(local_dir)
        os.truncate(local_dir / "model.safetensors", 5000)

    with monkeypatch.context() as patch, pytest.raises(Failure, match="could not be fetched"):
        patch.setattr(huggingface_hub, "snapshot_download", cut_short)
        model_file(tmp_path, None)

    assert not list(tmp_path.glob("models/*.gguf"))
    assert model_file(tmp_path, None).path.exists()
