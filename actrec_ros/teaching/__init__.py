"""Adding to a model: recording a take, cutting its repetitions, and keeping them."""
