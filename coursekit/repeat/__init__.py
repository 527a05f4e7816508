"""Making a run repeatable: recording it, replaying it, and setting its date and seeds."""
