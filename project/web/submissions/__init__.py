"""A double click or a reload does a form's work once, whichever form it is."""
