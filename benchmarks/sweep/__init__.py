"""Cases drawn from a seed, to find the calls that no named case times."""
