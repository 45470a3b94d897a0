"""One stream of events, with one id a person, from several recognisers."""
