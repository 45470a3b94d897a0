"""Array types, file writing, kernel compilation, limits and progress reporting."""
