"""What is kept between runs: verdicts, machine code, counterexamples and resumable sweeps."""
