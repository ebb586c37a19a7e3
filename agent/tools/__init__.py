"""What a model can be allowed to do. A scope is enforced by which of these it is given."""
