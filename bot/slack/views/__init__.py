"""Everything that is clicked in Slack outside a message: App Home, its pages and the forms."""

from bot.slack.views.listeners import register

__all__ = ["register"]
