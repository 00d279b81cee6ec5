"""Models from a hub are downloaded once, and no run can change the files that another one loads."""
