"""Page watches: what is missed, what alerts for nothing, and how long a thousand take."""
