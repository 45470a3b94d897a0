"""The method registry, the recognizer, event decoders and fusion."""
