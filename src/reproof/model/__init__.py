"""Released import paths. Nothing in Reproof imports them."""
