"""Protocols and scoring: which examples each model learns from, and how it did on the rest."""
