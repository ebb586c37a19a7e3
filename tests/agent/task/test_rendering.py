"""Pages that need JavaScript, in a real Chromium. Browserbase's stand-in hands out one too."""

import pytest
from aiohttp import web

from automations.connections import devtools, pages
from automations.connections.watching import checking
from automations.model.workspace.web import Provider, Web
from tests.agent.task.test_watches import show
from tests.standins.web import Browserbase, Site

pytestmark = pytest.mark.skipif(not devtools.installed(), reason="Chromium is not installed")
APP = """
fetch('/state', {method: 'POST', body: 'all'}).then(answer => answer.text()).then(text => {
  document.head.innerHTML = '<style>.later{display:none}</style>';
  document.getElementById('root').innerHTML = `<h1>Our service</h1><p>${text}</p><p class=later>${Math.random()}`;
});
"""


class App(Site):
    state = "All is well"

    def routes(self):
        return [*super().routes(), web.post("/state", self._state)]

    async def _state(self, request):
        return web.Response(text=self.state if await request.text() == "all" else "")


@pytest.fixture
def site():
    with App() as site:
        yield site


def test_a_shell_is_rendered_and_its_scripts_reach_no_private_address(watching, on_schedule, site, model):
    with Site() as other:
        prying = (
            f"fetch('{other.origin}/a', {{mode: 'no-cors'}}); fetch('/away', {{mode: 'no-cors'}});"
            f"document.body.insertAdjacentHTML('beforeend', '<iframe src={other.origin}/c></iframe>');"
            f"try {{ new WebSocket('ws://{other.host}/d') }} catch {{}}"
        )
        site.answer("/away", status=302, headers={"Location": f"{other.origin}/b"})
        site.answer("/static/main.a1.js", text=APP + prying, content_type="text/javascript")
        show(site, "loading", 1)
        watching("/loading")
        model.responder = "Changed."

        first = on_schedule(seconds=60)
        site.state = "Sign-in is down"
        second = on_schedule(seconds=60)

    assert first.quiet, first.reason
    assert second.output.endswith("- Before: All is well  \n  After: Sign-in is down")
    assert "/away" in [visit.path for visit in site.visits]
    assert not other.visits


async def test_with_a_key_the_browser_is_browserbases_and_is_released(site, monkeypatch):
    monkeypatch.setattr(pages, "is_public", lambda _: True)  # an internal page is never sent there
    site.answer("/static/main.a1.js", text=APP, content_type="text/javascript")
    page = await pages.fetch(show(site, "noscript", 1))

    with Browserbase() as browserbase:
        provider = Provider(name="Browserbase", key=browserbase.key, base_url=browserbase.origin)
        async with devtools.chromium(devtools.installed()) as browserbase.connect_url:
            view = await checking.look(Web(providers=(provider,)), page, None)

    assert view.lines == ["Our service", "All is well"]
    assert [path for path, _ in browserbase.requests] == ["/v1/sessions", "/v1/sessions/s1"]
