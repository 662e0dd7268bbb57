"""Adaptive filters: a rule behind a delay line, or by default a Kalman filter that needs no rate."""
