"""ICS calendars, and the events of one day."""
