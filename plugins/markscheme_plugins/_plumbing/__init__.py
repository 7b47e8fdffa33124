"""What several built-in plugins share. None of it is public."""
