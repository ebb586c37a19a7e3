"""Running an installation: backups, migrations, diagnostics and which processes are alive."""
