"""The use cases. Every door calls these functions with the service and, for a person, an actor's id."""
