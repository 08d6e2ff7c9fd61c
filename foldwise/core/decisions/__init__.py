"""From an error curve to a calibration that can be defended: functions of a finished cross-validation."""
