"""Makes Python source smaller while a test holds. What stays keeps its own spelling."""
