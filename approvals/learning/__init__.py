"""What reviewers' corrections teach: seeing them, rehearsing on them, guidance, and rules that have been earned."""
