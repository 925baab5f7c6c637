"""`challenge`: replays a run on changed data, and follows each figure that it reports."""
