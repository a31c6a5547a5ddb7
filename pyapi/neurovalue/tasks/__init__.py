"""Gaze tasks."""
