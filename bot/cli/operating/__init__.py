"""The commands that run and administer an installation and its workspace."""
