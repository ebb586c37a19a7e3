"""Pairs of versions of one page. They were written before the comparison was, and are model-labelled.

Each is a layout with one slot, and what the slot holds before and after. A list for "after" is served in turn,
one version to a request, as a page with a random part is.
"""
# ruff: noqa: E501

from dataclasses import dataclass
from typing import Literal

PROSE = (
    "<p>Harbour Tools makes hand planes and chisels in a small workshop by the river. Every blade is ground "
    "and honed before it leaves us, and we repair what we sell for as long as you own it.</p>"
    "<p>Orders are packed in paper and card. If something is not right, send it back and we will replace it "
    "or return your money, whichever you prefer.</p>"
)
_HEAD = '<!doctype html><html><head><meta charset="utf-8"><title>Harbour Tools</title></head>'
_NAV = '<nav><a href="/">Home</a> <a href="/shop">Shop</a> <a href="/help">Help</a></nav>'
_FOOT = "<footer>Harbour Tools, 4 Quay Street</footer>"
LAYOUTS = {
    "article": f"{_HEAD}<body>{_NAV}<article><h1>About us</h1>{PROSE}SLOT</article>{_FOOT}</body></html>",
    "aside": f"{_HEAD}<body>{_NAV}<main><h1>Block plane</h1>{PROSE}</main><aside>SLOT</aside>{_FOOT}</body></html>",
    "form": f"{_HEAD}<body>{_NAV}<main><h1>Block plane</h1><form>SLOT</form>{PROSE}</main>{_FOOT}</body></html>",
    "header": f"{_HEAD}<body><header>SLOT{_NAV}</header><main><h1>Welcome</h1>{PROSE}</main>{_FOOT}</body></html>",
    "footer": f"{_HEAD}<body>{_NAV}<main><h1>Welcome</h1>{PROSE}</main><footer>SLOT</footer></body></html>",
    "tables": f"<html><body><table><tr><td>{_NAV}<td><font size=2>{PROSE}</font><td>SLOT</table></body></html>",
    "divs": f'{_HEAD}<body><div id="app"><div class="x1"><div class="x2">SLOT</div>{PROSE}</div></div></body></html>',
    "chrome": f'{_HEAD}<body>{_NAV}<main>SLOT</main>{_FOOT}<script src="/app.js"></script></body></html>',
    "bare": "SLOT",
}


@dataclass(frozen=True)
class Pair:
    name: str
    truth: Literal["change", "noise", "unreadable"]
    before: str
    after: list[str]
    media_type: str = "text/html"


def _pair(truth, name, layout, before, after):
    versions = [before, *([after] if isinstance(after, str) else after)]
    first, *later = (LAYOUTS.get(layout, "SLOT").replace("SLOT", one) for one in versions)
    return Pair(name, truth, first, later, "text/html" if layout in LAYOUTS else layout)


def _edit(truth, name, layout, text, old, new):
    return _pair(truth, name, layout, text.replace("…", old), text.replace("…", new))


JSON, TEXT = "application/json", "text/plain"
# fmt: off
_CHANGES = [
    ("price in a sidebar", "aside", "<p>£…</p>", "64.00", "58.00"),
    ("price in pieces", "divs", "<span>$</span><span>…</span><sup>99</sup>", "24", "29"),
    ("price without a sign", "tables", "Price per unit: …", "1200", "1350"),
    ("price in yen", "form", "<p>価格 …円</p>", "9,800", "8,800"),
    ("price beside a clock", "aside", "<p>Gold: … as of today</p>", "$2,410 at 10:31", "$2,395 at 11:31"),
    ("price of views", "article", "<p>$… per 1,000 views</p>", "4", "5"),
    ("a plan's allowance", "divs", "<h3>Team, $29</h3><ul><li>Up to … views a month</li></ul>", "10,000", "5,000"),
    ("button's words", "form", "<button>…</button>", "Notify me", "Buy now"),
    ("input's words", "form", '<input type="submit" value="…">', "Out of stock", "Add to basket"),
    ("button enabled", "form", "<button …>Add to basket</button>", "disabled", ""),
    ("option", "form", "<select><option>40 mm<option>50 mm…</select>", " - unavailable", ""),
    ("stock count", "aside", "<p>Only … left in stock</p>", "7", "2"),
    ("delivery time", "aside", "<p>Ships in … days</p>", "14", "2"),
    ("status banner", "header", "<div>…</div>", "All systems normal", "Payments are delayed"),
    ("status icon", "tables", 'API <img src="s.png" alt="…">', "up", "down"),
    ("status label", "divs", 'Search <span class="dot" aria-label="…"></span>', "Operational", "Degraded"),
    ("statuses swap", "divs", "<dl>…</dl>", "<dt>API<dd>Up<dt>Web<dd>Down", "<dt>API<dd>Down<dt>Web<dd>Up"),
    ("status with a stamp", "header", "<p>…</p>", "Operational, updated 09:00", "Partial outage, updated 10:00"),
    ("outage in a heading", "article", "<h2>…</h2>", "No known issues", "Service unavailable in Europe"),
    ("incident's age resets", "aside", "<p>Last incident: … ago</p>", "45 days", "5 minutes"),
    ("open incidents", "header", "<p>… open incidents</p>", "0", "2"),
    ("deadline", "article", "<p>Applications close on … 2027.</p>", "15 March", "29 March"),
    ("date in a cell", "tables", "<dl><dt>Hearing<dd>…</dl>", "2027-03-04", "2027-03-11"),
    ("opening hours", "footer", "Open Monday to Friday, 9:00 to …", "17:00", "16:00"),
    ("maintenance window", "header", "Maintenance starts at … UTC", "02:00:00", "04:00:00"),
    ("version", "aside", "<p>Latest release: …</p>", "4.2.1", "4.2.2"),
    ("new vacancy", "aside", '<ul><li><a href="/1">Joiner</a>…</ul>', "", '<li><a href="/2">Buyer</a>'),
    ("last vacancy goes", "chrome", "<h1>Jobs</h1>…", f"<h2>Joiner</h2>{PROSE}", "<p>No open roles.</p>"),
    ("one word of terms", "article", "<p>We … share your address with partners.</p>", "never", "may"),
    ("telephone", "footer", "Call 020 7946 …", "0018", "0991"),
    ("struck out", "article", "<p>…</p>", "Early booking", "<s>Early booking</s>"),
    ("folded answer", "article", "<details><summary>Returns</summary>Within … days</details>", "30", "14"),
    ("notice revealed", "header", "<div …>The shop is closed</div>", 'style="display:none"', ""),
    ("class revealed", "form", '<style>.off{display:none}</style><p class="…">Sold out</p>', "off", "on"),
    ("new story among ages", "divs", "…", "<p>Vices, 2 hours ago", "<p>Saws, 1 minute ago<p>Vices, 3 hours ago"),
    ("ranking", "article", "<ol>…</ol>", "<li>Oak<li>Ash", "<li>Ash<li>Oak"),
    ("page about captchas", "article", "<p>Our captcha asks you to verify you are human …</p>", "once", "twice"),
    ("checksum", "article", "<code>sha256 …</code>", "9f2c41d07be3a655", "04be77a1c9d2f310"),
    ("JSON value", JSON, '{"plans": [{"id": 1, "seats": …}]}', "5", "3"),
    ("JSON type", JSON, '{"open": …}', "true", '"true"'),
    ("JSON date", JSON, '{"expires_at": "2027-…-01T00:00:00Z"}', "03", "04"),
    ("plain text", TEXT, "User-agent: *\nDisallow: …", "/admin", "/"),
]
_NOISE = [
    ("generated stamp", "footer", "Page generated 2027-01-04 …", "09:00:03", "10:00:07"),
    ("updated stamp", "header", "<p>Last updated: …</p>", "Jan 4, 2027 9:00 AM", "Jan 5, 2027 1:05 PM"),
    ("stamp under its label", "tables", "<dl><dt>Last checked<dd>…</dl>", "4 January, 09:00", "5 January, 09:00"),
    ("server's clock", "tables", "Server time: …", "Mon, 04 Jan 2027 23:10:00 GMT", "Tue, 05 Jan 2027 00:10:00 GMT"),
    ("bare clock", "header", '<span class="clock">…</span>', "14:02:11", "15:02:40"),
    ("today's date", "header", "<p>Today is …</p>", "Monday 4 January", "Tuesday 5 January"),
    ("German stamp", "footer", "Stand: … Uhr", "04.01.2027, 09:00", "05.01.2027, 09:00"),
    ("Japanese stamp", "footer", "最終更新: 2027年1月…", "4日 09:00", "5日 09:00"),
    ("stamp beside a status", "header", "All systems operational as of …", "09:00 UTC", "10:00 UTC"),
    ("stamp beside a price", "aside", "<p>£64.00 (checked … ago)</p>", "12 minutes", "3 minutes"),
    ("age", "article", "<p>Posted … by Ann</p>", "59 minutes ago", "an hour ago"),
    ("age in words", "divs", "<p>New chisels <time>…</time></p>", "yesterday", "2 days ago"),
    ("short age", "divs", "<p>Sharpening tips · …</p>", "3h ago", "4h ago"),
    ("French age", "article", "<p>Publié il y a … heures</p>", "2", "3"),
    ("countdown", "header", "Sale ends in …", "2d 04h 10m", "2d 03h 10m"),
    ("views", "article", "<p>… views</p>", "1,204", "1,377"),
    ("short views", "divs", "<span>… views</span> <span>88 likes</span>", "9.9K", "10K"),
    ("visitor number", "tables", "You are visitor number …", "004211", "004263"),
    ("people looking", "form", "<p>… people are looking at this</p>", "14", "9"),
    ("users online", "footer", "Users online: …", "312", "287"),
    ("stars", "header", '<a href="/code">Star</a> <a href="/stars">… stars</a>', "4,101", "4,108"),
    ("render time", "footer", "Rendered in … seconds with 14 queries", "0.031", "0.118"),
    ("request id", "footer", "Request ID: …", "7f3a9c01-b2d4-4e66-aa90-1c2d3e4f5a6b", "0be1d2c3-77aa-4c10-9f00-aabbccddee01"),
    ("server's name", "footer", "Served by …", "web-03", "web-11"),
    ("copyright year", "footer", "© 2009–… Harbour Tools", "2026", "2027"),
    ("form token", "form", '<input type="hidden" name="csrf" value="…">', "a81f", "77c2"),
    ("tracking in links", "article", '<a href="/guide?sid=…">The guide</a>', "1111", "2222"),
    ("script and style", "divs", '<script>var t=…</script><p class="css-…">Hello</p>', "101", "202"),
    ("hidden text", "divs", "<div hidden>cache …</div>", "miss", "hit"),
    ("spacing", "article", "<p>Free…delivery</p>", " ", "\n   &nbsp;"),
    ("markup only", "article", "…", "<p>Made by <b>hand</b></p>", "<div>Made by <em>hand</em></div>"),
    ("cookie notice", "footer", "Quay Street…", "", '<div id="cookie-banner">We use cookies <button>OK</button></div>'),
    ("advert", "aside", '<div class="ad-slot">…</div>', "Try Glue Co", "Sandpaper for less"),
    ("JSON order", JSON, "{…}", '"a": 1, "b": [1.0, 2]', '"b": [1, 2],\n "a": 1'),
    ("JSON stamp", JSON, '{"status": "ok", "generated_at": "2027-01-04T…:00:00Z"}', "09", "10"),
    ("JSON records' order", JSON, "[…]", '{"id": 1, "n": "a"}, {"id": 2, "n": "b"}', '{"id": 2, "n": "b"}, {"id": 1, "n": "a"}'),
]
_IN_TURN = [
    ("random quotation", "aside", "<q>Measure twice</q>", ["<q>Sharp is safe</q>", "<q>Mind the grain</q>"]),
    ("random code", "footer", "<p>k3J9x</p>", ["<p>Zp01q</p>", "<p>m7Tt2</p>"]),
    ("shuffled list", "aside", "<p>Oak<p>Ash<p>Elm", ["<p>Elm<p>Oak<p>Ash", "<p>Ash<p>Elm<p>Oak"]),
]
_UNREADABLE = [
    ("browser check", "bare", "<title>Just a moment...</title><p>Checking your browser before accessing the site."),
    ("captcha", "bare", '<h1>One more step</h1><div class="g-recaptcha" data-sitekey="x"></div>'),
    ("press and hold", "bare", "<p>Press &amp; Hold to confirm you are a human (and not a bot).</p>"),
    ("denied", "bare", "<h1>Access Denied</h1>You don't have permission to access this server. Reference #18.2d"),
    ("unusual traffic", "chrome", "<p>Our systems have detected unusual traffic from your network.</p>"),
    ("wall in Polish", "bare", "<p>Potwierdź, że nie jesteś maszyną.</p>"),
    ("soft 404", "chrome", "<h1>Page not found</h1><p>Try the search box.</p>"),
    ("soft 500", "chrome", "<h1>Oops! Something went wrong</h1><p>Please try again later.</p>"),
    ("gateway", "bare", "<center><h1>502 Bad Gateway</h1></center><hr><center>nginx</center>"),
    ("maintenance", "bare", "<h1>We'll be back soon</h1><p>The site is down for maintenance.</p>"),
    ("database", "bare", "<h1>Error establishing a database connection</h1>"),
    ("sign-in", "chrome", '<h1>Sign in</h1><form>Email <input> Password <input type="password"></form>'),
    ("empty body", "bare", "<html><body></body></html>"),
    ("empty root", "bare", '<div id="root"></div><script src="/app.js"></script>'),
    ("shell with a menu", "chrome", '<div id="app"></div>'),
    ("spinner with a menu", "chrome", '<div class="spinner">Loading, please wait...</div>'),
]
# fmt: on

_GOOD = LAYOUTS["article"].replace("SLOT", "")
_BROKEN = [(name, LAYOUTS[layout].replace("SLOT", text)) for name, layout, text in _UNREADABLE]
PAIRS = [
    *(_edit("change", *one) for one in _CHANGES),
    _pair("change", "price differs at each visit", "aside", "<p>$10</p>", ["<p>$11</p>", "<p>$12</p>"]),
    *(_edit("noise", *one) for one in _NOISE),
    *(_pair("noise", *one) for one in _IN_TURN),
    *(Pair(name, "unreadable", _GOOD, [page]) for name, page in _BROKEN),
    *(Pair(f"{name}, from the start", "unreadable", page, [page]) for name, page in _BROKEN),
]
