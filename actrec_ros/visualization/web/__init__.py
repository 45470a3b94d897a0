"""The parts that the labelling and review pages share: the server, and seekable recordings."""
