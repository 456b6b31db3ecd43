"""Scores that judge a clustering."""
