"""The `actrec` command: argument parsing and printing."""
