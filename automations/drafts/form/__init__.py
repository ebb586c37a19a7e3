"""What the forms in Slack and in the browser share: their state, their menus, and saving."""
