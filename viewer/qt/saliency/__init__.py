"""The leaderboard, fitting a model, and what its features contribute."""
