"""What `meaning` and `grounded` share: reading English text, and the local NLI model."""
