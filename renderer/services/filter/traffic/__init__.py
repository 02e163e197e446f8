"""Which packets the rules and forwards match, and what becomes of them. Only a plan with rules loads this."""
