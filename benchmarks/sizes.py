"""What the workflows under test and the code that times them must agree on."""

LONG, SHORT, GROWING = 200, 5, 2000
PACED, PACE_SECONDS = 6, 4
