"""The search for settings under which contracts hold. It sees only verdicts and margins, and checks nothing itself."""
