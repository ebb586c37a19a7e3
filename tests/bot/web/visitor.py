"""Someone who uses the pages over plain HTTP, by their links and buttons."""

import json
import re
import time
from contextlib import suppress
from urllib.parse import urljoin

import httpx2
from lxml import html

from automations.model.messaging.places import OPERATOR, Ref
from automations.people import sessions
from automations.runs import webhooks
from tests.harness import wait_for


def serve(daybook, *kinds):
    """Start Daybook with its pages. Returns their address."""
    daybook.start("web", *kinds)
    return wait_for(lambda: daybook.call(webhooks.address))


def text_of(element):
    return " ".join(" ".join(element.itertext()).split())


class Visitor:
    def __init__(self, daybook, person=None):
        path = daybook.call(sessions.link, OPERATOR, who=person and Ref.model_validate(person))
        link = daybook.call(webhooks.address) + path
        self.http = httpx2.Client(base_url=urljoin(link, "/"), trust_env=False, verify=False, timeout=60)
        assert self.http.post(link).status_code == 303
        self.token = self.open("/account").page.xpath("//input[@name='token']/@value")[0]

    def open(self, path, status=200):
        response = self.http.get(path, follow_redirects=True)
        assert response.status_code == status, response.text
        self.path, self.page = path, html.fromstring(response.text)
        return self

    def status(self, path, **query):
        with self.http.stream("GET", path, params=query or None) as response:
            return response.status_code

    @property
    def sees(self):
        return text_of(self.page.find(".//main"))

    @property
    def buttons(self):
        return [
            self._name(one)
            for one in self.page.xpath("//main//button | //main//a[contains(@class, 'button')]")
        ]

    def enter(self, **values):
        """Type into inputs, by name. In a name, "__" stands for a dot."""
        for name, value in values.items():
            self.input(name.replace("__", ".")).value = value
        return self

    def input(self, name):
        return self.page.xpath("//main//*[@name=$name]", name=name)[-1]

    def fault(self, name):
        """What is said beside this input."""
        return " ".join(map(text_of, self.page.xpath("//*[@id=$id]/*[@class='fault']", id=f"f-{name}-about")))

    def follow(self, words):
        link = next(one for one in self.page.iterfind(".//a") if words in self._name(one))
        return self.open(urljoin(self.path, link.get("href")))

    def post(self, path, files=None, **fields):
        """The answer as the pages' script gets it."""
        headers = {"Accept": "application/json"}
        response = self.http.post(path, data={"token": self.token, **fields}, files=files, headers=headers)
        return {"status": response.status_code, **response.json()}

    def press(self, name, files=None, **entered):
        """Send the form that has this button, and go where the answer says."""
        button = next((one for one in self.page.iterfind(".//main//button") if self._name(one) == name), None)
        assert button is not None, self.buttons
        form, fields = next(button.iterancestors("form")), {}
        for field, value in form.form_values():
            first_break = form.xpath(".//textarea[@name=$name]", name=field)  # which a browser leaves out
            fields.setdefault(field, []).append((value or "").removeprefix("\n" if first_break else ""))
        fields |= {button.get("name"): button.get("value")} if button.get("name") else {}
        answer = self.post(button.get("formaction") or form.get("action"), files, **fields | entered)
        if "html" in answer:
            self.page.get_element_by_id(answer["into"])[:] = html.fromstring(f"<div>{answer['html']}</div>")
        elif "error" not in answer:
            self.open(answer["to"] or self.path)
        return answer

    def wait_to_see(self, words):
        with suppress(AssertionError):
            wait_for(lambda: words in self.open(self.path).sees)
        assert words in self.sees, self.sees
        return self

    def drawings(self):
        """What the page's live parts are sent, as text, until that is refused."""
        return self._drawings(self.page.xpath("//*/@data-live")[0])

    def _drawings(self, path):
        with self.http.stream("GET", path) as response:
            deadline = time.monotonic() + 20
            for line in response.iter_lines():
                assert time.monotonic() < deadline, self.open(self.path).sees
                if data := re.match("data: ({.*)", line):
                    yield text_of(html.fromstring(f"<div>{json.loads(data[1])['html']}</div>"))

    def _name(self, element):
        return element.get("aria-label") or text_of(element)
