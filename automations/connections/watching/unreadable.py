"""Pages that answer 200 and are not the page: bot walls, error pages, and shells that JavaScript would fill."""

import re
from dataclasses import dataclass

from lxml.html import HtmlElement

from automations.connections.watching.vocabulary import any_of
from automations.support.text import shortened

MAX_WALL = 1_200  # characters beside the menus. A longer page is about captchas or errors, and is not one
MAX_NOTICE = 400  # characters beside the menus, of a page that is no more than one notice
MAX_QUOTED = 100
_WALL = any_of(
    r"(?:are you|you are|you['’]re|that you['’]re) (?:not )?(?:a )?(?:real )?(?:human|person|robot|bot)|not a robot"
    r"|^captcha|(?:solve|complete|enter) (?:the|this|a) (?:re|h)?captcha"
    r"|checking (?:your browser|if the site)|just a moment|attention required|unusual traffic"
    r"|automated (?:access|requests|queries|traffic)|human verification|verify your browser|security check"
    r"|access (?:to this page has been |is )?denied|(?:request|you) (?:was|have been|has been) (?:blocked|rejected)"
    r"|request (?:blocked|rejected|unsuccessful)|pardon our interruption|too many requests|rate limit(?:ed| exceeded)"
    r"|enable (?:javascript and )?cookies|ddos protection|kein roboter|ein mensch|pas un robot|eres (?:un )?humano"
    r"|(?:eres|é|sei) u[nm] rob[oô]t?|geen robot|nie jesteś \w+|не робот|ロボットでは|人机验证"
    # A queue in front of the site, and a parked domain.
    r"|virtual (?:queue|waiting room)|you are now in line|cola virtual|file d['’]attente virtuelle|virtuellen? warte\w+"
    r"|fila virtual|アクセスが集中|访问人数过多|this domain (?:name )?(?:has expired|is parked|(?:is|may be) for sale)"
)
_ERROR = any_of(
    r"^(?:http |error )*(?:40[0134]|410|429|50[0234]|52\d)(?![\d.,])(?: ?[-–|:]|$| error| forbidden)|^error$"
    r"|not found|(?:page|site) (?:\w+ ){0,4}(?:(?:be|n['’]t) found|not exist|n['’]t exist|unavailable)"
    r"|(?:can['’]?t|cannot|could ?n['’o]t) find (?:that|the|this) page|something went wrong|bad gateway"
    r"|(?:server|application|database|unexpected|fatal) error|an error (?:has )?occurred|error establishing"
    r"|(?:service|temporarily) unavailable|gateway time-?out|^forbidden|(?:down for|under|undergoing) maintenance"
    r"|be (?:right )?back|failed to (?:load|fetch)|session (?:has )?expired|account (?:has been )?suspended"
    r"|nicht gefunden|introuvable|no encontrada|見つかりません|non trovata|não encontrada|не найдена|页面不存在"
    r"|(?:gleich|bald) wieder (?:da|für)|site en maintenance|(?:sitio|site) e[nm] (?:mantenimiento|manutenção)"
    r"|sito in manutenzione|メンテナンス中|网站维护中|сайт (?:временно )?недоступен|fehler ist aufgetreten"
    r"|une erreur (?:est survenue|s['’]est produite)|se ha producido un error|произошла ошибка|エラーが発生"
    # A program's own words, which are English on any site.
    r"|^warning: .{1,300} on line \d+|sqlstate\[|traceback \(most recent call last|uncaught exception"
)
_LOADING = re.compile(
    r"\W*(?:(?:loading|please wait|fetching|initiali[sz]ing|lädt|wird geladen|chargement|cargando|読み込み中|加载中)"
    r"(?:[ ,]+[^\W\d]+){0,4})\W*",
    re.IGNORECASE,
)
_WANTS_SCRIPTS = re.compile(
    r"(?:enable|requires?|needs?|without|turn on) javascript|javascript (?:is |must be )?(?:required|disabled|enabled)",
    re.IGNORECASE,
)
_WIDGETS = (
    "//*[@data-sitekey or contains(@class, 'captcha') or contains(@id, 'captcha') or @id='challenge-form']"
)
_ROOTS = "//app-root | //*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or @id='___gatsby']"


@dataclass(frozen=True)
class Markup:
    """What has to be noted before scripts and the head are stripped from a page."""

    title: str
    scripts: str | None  # the text of those in the page; None if it has none at all
    captcha: bool

    @classmethod
    def of(cls, root: HtmlElement) -> "Markup":
        scripts = [one.text or "" for one in root.iter("script") if "json" not in one.get("type", "")]
        title = " ".join((root.findtext(".//title") or "").split())
        return cls(title, " ".join(scripts) if scripts else None, bool(root.xpath(_WIDGETS)))


def why_not_the_page(root: HtmlElement, markup: Markup, content: list[str]) -> str | None:
    """`content` is its lines without the menus, header and footer."""
    size = sum(map(len, content))
    if size > MAX_WALL:
        return None
    headings = [markup.title, *(" ".join(one.text_content().split()) for one in root.iter("h1"))]
    notice = content if size <= MAX_NOTICE else []
    if said := next(filter(_WALL.search, [*headings, *notice[:3]]), None):
        return f"It showed a check for robots instead of the page: “{shortened(said, MAX_QUOTED)}”"
    # Under a heading of its own, "Service unavailable" is what a status page is watched for.
    opening = [] if any(headings[1:]) or "status" in markup.title.casefold() else notice[:1]
    if said := next(filter(_ERROR.search, [*headings, *opening]), None):
        return f"It showed an error instead of the page: “{shortened(said, MAX_QUOTED)}”"
    if notice and root.xpath(
        "//input[@type='password'][not(ancestor::header|ancestor::nav|ancestor::aside)]"
    ):
        return "It showed a sign-in form instead of the page."
    if markup.captcha and size <= MAX_QUOTED:
        return "It showed a check for robots instead of the page."
    return None


def is_shell(root: HtmlElement, markup: Markup, content: list[str]) -> bool:
    """Whether the page has no content until its scripts have run."""
    said = [line for line in content if not (_LOADING.fullmatch(line) or _WANTS_SCRIPTS.search(line))]
    size = sum(map(len, said))
    if markup.scripts is None:
        return bool(content) and not said
    waiting = len(said) < len(content) or any(_is_empty(one) for one in root.xpath(_ROOTS))
    return not said or (waiting and size <= MAX_QUOTED)


def has_gaps(root: HtmlElement, markup: Markup, content: list[str]) -> bool:
    """Whether scripts seem to fill in some of it."""
    if markup.scripts is None:
        return False
    named = set(re.findall(r"""(?:ById\(\s*["']|["']#)([\w-]+)""", markup.scripts))
    slots = [*root.xpath(_ROOTS), *(one for one in root.xpath("//*[@id]") if one.get("id") in named)]
    return any(map(_LOADING.fullmatch, content)) or any(map(_is_empty, slots))


def collapse(before: list[str], now: list[str]) -> str | None:
    """Detects a bot wall in any language: a few words, in place of a whole page and its menus."""
    size = sum(map(len, now))
    if size > MAX_NOTICE or 3 * size > sum(map(len, before)) or len(before) < 3 or set(before) & set(now):
        return None
    return f"All of the page has gone, and it says only: “{shortened(' '.join(now), MAX_QUOTED)}”"


def _is_empty(element: HtmlElement) -> bool:
    is_control = element.tag in ("input", "textarea", "button", "img", "canvas", "a")
    return not (is_control or element.text_content().strip(" \t\r\n.…-–—"))
