"""The ways in: single sign-on and second factors. Each ends at `sessions.admit`."""
