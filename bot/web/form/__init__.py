"""The form for creating an automation, editing one, and editing a draft."""
