"""What Daybook keeps of Slack's channels."""
