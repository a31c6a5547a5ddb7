"""Faults of recording and of bookkeeping that must not decide a verdict."""
