"""The web pages: a door that translates and renders, and decides nothing. docs/web.md says how to add one."""
