"""What is selected and shown, as plain objects that announce changes."""
