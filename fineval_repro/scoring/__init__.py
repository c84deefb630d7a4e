"""Pure scorers: functions of an answer and its key, with no model and no network."""
