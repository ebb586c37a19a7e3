"""The command line. Here are the commands about automations and runs, and what all commands share."""
