"""Controllers for RealAIGym's leaderboards, and their scores."""
