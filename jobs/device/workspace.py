"""A device and its workspace: signing in, taking in what is shared, and sharing. Only `share` sends a spec."""

from ipaddress import ip_address
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, RootModel, ValidationError

from automations.device import records
from automations.device.messages import OFFER_TOOL, SHARE_TOOL, WITHDRAW_TOOL, Offer, Published, Shared
from automations.device.records import DeviceAutomation, SignIn
from automations.model.definition import device_lane
from automations.model.definition.spec import Spec
from automations.model.messaging.places import Ref
from automations.support.errors import Failure, Forbidden, Invalid, TokenRefused
from jobs.device import firing, managing
from jobs.device.context import Device

M = TypeVar("M", bound=BaseModel)
_Answer = RootModel[dict[str, Any]]

SIGNED_OUT = "You signed out of the workspace that shares it."
NOT_A_MEMBER = "The workspace no longer accepts your key. Ask an Owner for a new one, and sign in again."
WITHDRAWN = "The workspace no longer shares it."
_PREFIX = "shared-"  # a workspace chooses the rest of the id, and must not be able to name an own automation


async def sign_in(device: Device, url: str, key: str, *, allow_http: bool = False) -> SignIn:
    _require_safe(url, allow_http)
    if not (key.isascii() and key.isprintable() and key):
        raise Invalid("That is not a key. An Owner makes one with `daybook key create --scope read`.")
    try:
        offer = await _call(url, key, OFFER_TOOL, {}, Offer)
    except TokenRefused:
        raise Forbidden("The workspace does not accept that key. Ask an Owner for a new one.") from None
    signed = SignIn(url=url, key=key, member=offer.member, checked_at=device.clock())
    with device.store.transaction():
        before = device.store.preferences().sign_in
        if before and before.url != url:
            sign_out(device)
        device.store.prefer(sign_in=signed)
        device.log("signed in", url, f"As {offer.member}")
        _take_in(device, offer)
    return signed


def sign_out(device: Device) -> None:
    """Forgets the key and stops what the workspace shared. Their runs stay."""
    with device.store.transaction():
        signed = signed_in(device)
        _stop_shared(device, SIGNED_OUT)
        device.store.prefer(sign_in=None)
        device.log("signed out", signed.url)


async def refresh(device: Device) -> None:
    """Ask the workspace what it shares now. `Failure` if it cannot be asked, which changes nothing."""
    signed = device.store.preferences().sign_in
    if signed is None:
        return
    asked = device.clock()
    try:
        offer = await _call(signed.url, signed.key, OFFER_TOOL, {}, Offer)
    except TokenRefused:
        offer = None
    with device.store.transaction():
        current = device.store.preferences().sign_in
        if current is None or current.key != signed.key or asked < current.checked_at <= device.clock():
            return  # the person signed out meanwhile, or a later answer has been taken in
        device.store.prefer(sign_in=current.but(checked_at=asked, refused=offer is None))
        if offer:
            _take_in(device, offer)
        else:
            _stop_shared(device, NOT_A_MEMBER)


async def share(device: Device, name: str, *, overwrite: bool = False) -> DeviceAutomation:
    """Send the automation's spec as it is now. Its project, permission to edit and runs stay here."""
    automation = _own(device, name)
    if automation.command:
        raise Forbidden(f'"{automation.name}" runs a custom command, and one is never shared.')
    arguments: dict[str, Any] = {"spec": automation.spec.model_dump(mode="json", exclude_defaults=True)}
    if published := automation.published:
        arguments |= {"id": published.id, "version": None if overwrite else published.version}
    return await _publish(device, automation, SHARE_TOOL, arguments)


async def withdraw(device: Device, name: str) -> DeviceAutomation:
    automation = _own(device, name)
    if automation.published is None:
        raise Invalid(f'"{automation.name}" has not been shared.')
    return await _publish(device, automation, WITHDRAW_TOOL, {"id": automation.published.id})


async def ask(device: Device, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Call one of the workspace's own tools, as the member who signed in."""
    signed = signed_in(device)
    try:
        return (await _call(signed.url, signed.key, tool, arguments, _Answer)).root
    except TokenRefused:
        raise Forbidden(NOT_A_MEMBER) from None


def id_there(automation: DeviceAutomation) -> str | None:
    """Its id in the workspace, if it came from there or was shared."""
    if automation.origin == "shared":
        return automation.id.removeprefix(_PREFIX)
    return automation.published.id if automation.published else None


async def _publish(
    device: Device, automation: DeviceAutomation, tool: str, arguments: dict[str, Any]
) -> DeviceAutomation:
    signed = signed_in(device)
    try:
        published = await _call(signed.url, signed.key, tool, arguments, Published)
    except TokenRefused:
        raise Forbidden(NOT_A_MEMBER) from None
    with device.store.transaction():
        device.store.put(automation := firing.stored(device, automation.id).but(published=published))
        device.log(published.status.replace("_", " "), automation.name, signed.url)
    return automation


def _own(device: Device, name: str) -> DeviceAutomation:
    automation = managing.find(device, name)
    if automation.origin != "own":
        raise Forbidden(f'"{automation.name}" was not made on this device, so it is not yours to share.')
    return automation


def signed_in(device: Device) -> SignIn:
    signed = device.store.preferences().sign_in
    if signed is None:
        raise Invalid("This device is not signed in. `daybook device login URL` signs it in.")
    return signed


def _take_in(device: Device, offer: Offer) -> None:
    automations = {one.id: one for one in device.store.automations()}
    published = [one for one in automations.values() if one.published]
    offered = set()
    for shared in offer.automations:
        spec = _understood(shared)
        if spec is None or any(_is_own(device, one, shared, spec) for one in published):
            continue
        offered.add(id := _PREFIX + shared.id)
        before = automations.get(id)
        if before and not before.gone and before.version == shared.version and _same(before.spec, spec):
            continue
        if before:
            changed = (
                f"@{shared.by} changed it." if before.version != shared.version else "It is shared again."
            )
            # Permission to edit files was given to the old prompt.
            before = firing.stop(device, before, f"{changed} Read it, then switch it on.").but(may_edit=False)
        copy = before or records.fresh(id, spec, device.timezone, device.clock())
        device.store.put(
            copy.but(
                origin="shared", spec=spec, version=shared.version, requester=Ref(name=shared.by), gone=False
            )
        )
    _stop_shared(device, WITHDRAWN, but=offered)


def _understood(shared: Shared) -> Spec | None:
    """The shared spec, validated again: the device, and not the workspace, answers for what runs on it."""
    try:
        spec = Spec.model_validate(shared.spec)
    except ValidationError:
        return None
    return spec if spec.lane == "device" and not any(device_lane.faults(spec)) else None


def _is_own(device: Device, own: DeviceAutomation, shared: Shared, spec: Spec) -> bool:
    """Whether it is what this device shared. Once a colleague has changed it, it is listed beside the own one."""
    assert own.published
    if own.published.status == "waiting_for_approval" and _same(own.spec, spec):
        device.store.put(own.but(published=Published(id=shared.id, version=shared.version, status="shared")))
        return True
    return own.published.id == shared.id and own.published.version == shared.version


def _same(one: Spec, other: Spec) -> bool:
    """Whether two specs are equal apart from the schedule, which each side anchors for itself."""
    return one.but(schedule=None) == other.but(schedule=None)


def _stop_shared(device: Device, reason: str, but: set[str] | None = None) -> None:
    for automation in device.store.automations():
        if automation.origin == "shared" and not automation.gone and automation.id not in (but or ()):
            firing.stop(device, automation.but(gone=True), reason)


async def _call(url: str, key: str, tool: str, arguments: dict[str, Any], kind: type[M]) -> M:
    from automations.connections import mcp_client  # slow to import, and most devices never sign in

    try:
        answer = await mcp_client.call_tool(url, key, tool, arguments)
    except TokenRefused:
        raise
    except Failure as failure:
        raise Failure(f"The workspace at {url} could not be asked. {failure}") from None
    if answer.failed:
        hint = " (Sharing needs a write key.)" if tool in (SHARE_TOOL, WITHDRAW_TOOL) else ""
        raise Failure(f"The workspace answered: {answer.text}{hint}", permanent=True)
    try:
        return kind.model_validate_json(answer.text)
    except ValidationError:
        raise Failure(f"{url} does not answer as a Daybook workspace does.", permanent=True) from None


def _require_safe(url: str, allow_http: bool) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise Invalid("Give the workspace's MCP address, such as https://daybook.example.com/mcp.")
    if parts.scheme == "http" and not (allow_http or _is_local(parts.hostname)):
        raise Invalid("Over http the key would travel in the clear. Use https, or --allow-http.")


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
