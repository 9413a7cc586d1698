"""What all models share: applying one to scans, the run that results, and editing its clusters."""
