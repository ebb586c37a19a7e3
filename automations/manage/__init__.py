"""What people do with saved automations: list, control, explain and administer them."""
