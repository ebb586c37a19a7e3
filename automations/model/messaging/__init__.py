"""What Daybook says and where: cards, places, deliveries and conversations."""
