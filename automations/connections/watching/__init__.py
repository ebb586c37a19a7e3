"""Reading a watched page, and telling its changes from its noise. `checking` is the way in."""
