"""The seconds around each event, saved as ordinary recordings with their labels."""
