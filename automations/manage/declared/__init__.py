"""Built-in automations: declared in TOML files, by Daybook or by its operator."""
