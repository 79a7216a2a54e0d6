"""The study: its files, trials, participants and scenes."""
