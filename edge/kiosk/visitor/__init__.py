"""What a visitor sees and hears: the conversation, the guidance and the live image."""
