"""What the observer derives beyond the joints that a tracker gives."""
