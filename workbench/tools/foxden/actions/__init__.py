"""Downloading, processing and publishing datasets."""
