"""What a workspace has besides automations: members, channels, credits and notebooks."""
