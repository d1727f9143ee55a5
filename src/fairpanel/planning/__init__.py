"""What an audit or a study will cost and what it can show, before anything is sent."""
