"""From a request to a saved automation: chat turns, drafts, previews, approval and import."""
