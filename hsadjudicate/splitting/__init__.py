"""`split`: dividing the posts into splits, with copies and groups on one side."""
