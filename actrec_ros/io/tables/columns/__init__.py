"""What the columns of other people's tables mean."""
