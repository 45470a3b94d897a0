"""The review page: verdicts on the events in an evidence directory."""
