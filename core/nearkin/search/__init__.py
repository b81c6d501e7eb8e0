"""Ways to find a query's matches. All give what the plain scan gives, and the planner picks one."""
