"""All that only the small local model needs. `agent.styles` is the one way in."""
