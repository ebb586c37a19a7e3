"""The commands about what automations read and keep: notebooks, datasets, connectors and evidence."""
