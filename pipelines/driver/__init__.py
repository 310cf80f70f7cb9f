"""A build on the machine that starts it: plan, guard, run the jobs, commit."""
