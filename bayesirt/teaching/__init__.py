"""What priors claim, how much the data overrule them, and what moves when they change."""
