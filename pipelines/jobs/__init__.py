"""The Beam jobs. No other package imports Beam."""
