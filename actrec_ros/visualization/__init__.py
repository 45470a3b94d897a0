"""Output for people: reports, annotated video, and the labelling and review pages."""
