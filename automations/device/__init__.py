"""The device lane's records, and sharing its automations with a workspace."""
