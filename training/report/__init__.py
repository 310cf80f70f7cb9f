"""One HTML page that shows a run's result, or compares several."""
