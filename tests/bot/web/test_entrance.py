import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest

from automations.people import sessions
from automations.runs import webhooks
from automations.support.errors import Forbidden
from bot.web import page_requests
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.journeys.transports import over_http


def client(address):
    return httpx2.Client(base_url=address, trust_env=False, verify=False)


def test_a_link_survives_a_preview_works_once_and_expires(daybook, redis_server):
    stranger = client(serve(daybook))
    link, late = (daybook.cli("link", "--json")["url"] for _ in range(2))

    assert stranger.get("/account").status_code == 401
    assert "daybook link" in stranger.get("/account").text
    assert [stranger.head(link).status_code, stranger.get(link).status_code] == [200, 200]
    assert stranger.post(link, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert not stranger.cookies
    cookie = stranger.post(link).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert stranger.get("/account").status_code == 200
    assert stranger.post(link).status_code == client(link).get(link).status_code == 401
    assert stranger.get(link).headers["location"] == "/"
    stored = b" ".join(redis_server.client.keys())
    assert not any(
        secret.encode() in stored for secret in (stranger.cookies[page_requests.COOKIE], late[-32:])
    )
    daybook.advance(minutes=11)
    assert stranger.post(late).status_code == 401
    daybook.advance(days=14)
    assert stranger.get("/account").status_code == 401


def test_sessions_can_be_ended_and_end_with_the_role(daybook, slack, team):
    serve(daybook)
    laptop, phone, other = (Visitor(daybook, name) for name in ("@editor", "@editor", "@viewer"))
    theirs = daybook.call(sessions.listed, team.viewer)[0].id

    assert laptop.post("/sessions/end", session=theirs)["status"] == 404
    laptop.open("/account").press("End it")
    assert [one.status("/account") for one in (laptop, phone, other)] == [200, 401, 200]
    daybook.cli("role", "set", "@viewer", "none")
    assert other.status("/account") == 403
    assert "has no role" in daybook.invoke("link", "--as", "@viewer").stderr
    with pytest.raises(Forbidden):
        daybook.call(sessions.link, team.owner, who=daybook.call(sessions.listed, team.editor)[0].member)


def test_a_request_needs_the_forms_token_a_known_host_and_a_fitting_size(daybook):
    address = serve(daybook)
    visitor, other = Visitor(daybook), Visitor(daybook)
    pause = {"action": "pause", "value": daybook.save().id}

    for token in ("", other.token, "é"):
        assert visitor.post("/press", **pause, token=token)["status"] == 403
    from_elsewhere = {"data": {**pause, "token": visitor.token}, "headers": {"Sec-Fetch-Site": "same-site"}}
    assert visitor.http.post("/press", **from_elsewhere).status_code == 403
    assert visitor.http.get("/account", headers={"Host": "rebound.example"}).status_code == 421
    assert (
        visitor.http.post(
            "/press",
            content=iter([b"x=" + b"x" * 2**20 + b"&"] * 3),
            headers={"Content-Type": "application/x-www-form-urlencoded"},
        ).status_code
        == 413
    )
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), 10) as sender:
        cookie = f"Cookie: {page_requests.COOKIE}={visitor.http.cookies[page_requests.COOKIE]}"
        sender.sendall(
            f"POST /press HTTP/1.1\r\nHost: localhost\r\n{cookie}\r\nContent-Length: {10**10}\r\n\r\n".encode()
        )
        assert b" 413 " in sender.recv(100)
    assert daybook.show().status == "active"
    back = visitor.http.post(
        "/press", data={**pause, "token": visitor.token}, headers={"Referer": f"{address}//elsewhere.example"}
    )
    assert (back.headers["location"], daybook.show().status) == ("/", "paused")
    for path in ("/account", "/nothing", "/static/base.css"):
        assert "default-src 'none'" in visitor.http.get(path).headers["content-security-policy"]


def test_a_bot_that_slack_reaches_over_http_serves_the_pages_under_the_public_name(daybook, slack, team):
    over_http(daybook, slack)
    daybook.env["DAYBOOK_PUBLIC_URL"] = "https://daybook.example.com"
    daybook.start("bot")
    proxy = client(slack.request_url.removesuffix("/slack/events"))
    link = urlsplit(daybook.cli("link", "--as", "@editor", "--json")["url"])

    entered = proxy.post(link.path, headers={"Host": link.netloc})

    assert link.netloc == "daybook.example.com"
    assert "Secure" in entered.headers["set-cookie"]
    assert slack.say(team.editor, team.editor, "hello").acks[0].ok


def test_daybook_web_starts_what_is_needed_and_opens_the_browser_even_if_its_port_is_taken(daybook, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)

    with socket.create_server(("127.0.0.1", 0)) as holder:
        env = {"BROWSER": str(browser), "PORT": str(port := holder.getsockname()[1])}
        process = daybook.spawn("web", env=env, stdout=subprocess.PIPE, text=True)
        link = next(line for line in process.stdout if "/enter/" in line).split()[-1]
        process.stdout.readline()

    assert (tmp_path / "opened").read_text().startswith(link)
    wait_for(lambda: daybook.call(webhooks.address) == f"http://127.0.0.1:{port}")
    assert client(link).post(link).status_code == 303
    assert daybook.cli("run", daybook.save(tasks=[{"instruction": "Hi", "reminder": True}]).id, "--wait")
    process.terminate()
    assert process.wait() == 0
