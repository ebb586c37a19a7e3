"""The frozen records, and the rules over them. Nothing here reads or writes anything."""
