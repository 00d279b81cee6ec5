"""A matrix as files. All of them are made from the document in results.json, so they say the same, and no more."""
