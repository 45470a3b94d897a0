"""Generated motion that only the training of the shipped models needs."""
