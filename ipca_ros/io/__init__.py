"""Files, messages and pictures."""
