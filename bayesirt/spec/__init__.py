"""What the user asked for, bound to the data: a table of parameters, each with its prior."""
