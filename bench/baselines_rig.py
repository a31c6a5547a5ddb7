"""Baselines for the step function, on a screen of round windows that each wait for a dwell.

A step takes a sample, and returns the window that has been held, or None.
"""

import math

import numpy as np

BLINK_MS, STRAY_MS = 300, 50


def step_usual(centres, radius_deg, hold_ms):
    centres, since = np.array(centres), np.full(len(centres), np.nan)

    def step(time_ms, x, y):
        if not np.isnan(x):
            inside = np.linalg.norm(centres - [x, y], axis=1) <= radius_deg
            since[:] = np.where(inside, np.fmin(since, time_ms), np.nan)
            if len(held := np.flatnonzero(time_ms - since >= hold_ms)):
                return held[0]
        return None

    return step


def step_expert(centres, radius_deg, hold_ms):
    """Plain Python, which beats NumPy on one sample. It tries the last window first."""
    places, current, since, last_inside, hidden = [complex(*c) for c in centres], 0, 0, -math.inf, 0

    def step(time_ms, x, y):
        nonlocal current, since, last_inside, hidden
        if x != x:
            hidden = True
            return None
        gaze = complex(x, y)
        if abs(gaze - places[current]) > radius_deg:
            for place in places:
                if abs(gaze - place) <= radius_deg:
                    current, since = places.index(place), time_ms
                    break
            else:
                return None
        elif time_ms - last_inside > (BLINK_MS if hidden else STRAY_MS):
            since = time_ms
        last_inside, hidden = time_ms, False
        return current if time_ms - since >= hold_ms else None

    return step
