"""From what was observed to a verdict, and from a failure to its signature. Nothing here runs anything."""
