"""What a coding agent inherits. It is a list of what may pass, so a secret added later is kept out unasked."""

from collections.abc import Collection, Mapping

_NAMES = frozenset(
    {"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}
    | {"DBUS_SESSION_BUS_ADDRESS"}  # Linux's keyring, where an agent may keep its own sign-in
    | {"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME"}
    | {"APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES"}
)
_PREFIXES = ("LC_", "XDG_", "ANTHROPIC_", "CLAUDE_", "CODEX_", "GEMINI_", "GOOGLE_")


def for_agents(given: Mapping[str, str], *, also: Collection[str], never: Collection[str]) -> dict[str, str]:
    """The system's basics and the agents' own variables, with the names in `also`, less those in `never`."""
    return {
        name: value
        for name, value in given.items()
        if (name.upper() in _NAMES or name.startswith(_PREFIXES) or name in also) and name not in never
    }
