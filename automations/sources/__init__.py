"""The kinds of thing that an automation can read, one to a module. `kinds` lists them."""
